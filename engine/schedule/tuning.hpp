#pragma once

namespace tandem::schedule {

/// The balancer's constants. Times are seconds. A spread is the standard deviation of a logarithm,
/// so 0.1 means about 10%, and 0.7 a factor of two. See docs/balancing.md for the model.
struct Tuning {
  // What hosts and drivers cost, as measured on NVIDIA's driver and PoCL.
  double piece_seconds = 60e-6;     ///< The host's work for one more piece, or to wake a thread.
  double gpu_latency = 20e-6;       ///< An empty launch, until a device has shown its own.
  double cpu_latency = 60e-6;       ///< The same where a driver has to wake its threads.
  double compile_seconds = 0.1;     ///< A CPU's driver compiles again for a new shape of piece,
  double long_compile_seconds = 1;  ///< which can take this long for a large kernel or a busy host.
  double stall_seconds = 10e-3;  ///< A first piece waits for a driver to load it, or to pin memory.
  double core_wait_seconds = 3e-3;   ///< A piece waits for a core that is copying.
  double wake_up_seconds = 400e-6;   ///< After a rest, a device and its threads have to wake,
  double cold_cache_seconds = 2e-3;  ///< and its caches take this long at most to fill,
  double cold_cache_ratio = 3;       ///< which slows it by this much at most.
  double link_seconds_per_byte = 1 / 12e9;  ///< A link that has not been measured.
  double copy_seconds_per_byte = 1 / 2e9;   ///< A copy into fresh memory, page faults included.
  double staged_crossings = 3;              ///< How often a staged byte crosses the memory bus.
  double busy_bus_bytes_per_second = 5e9;   ///< Below this, no memory bus is a bottleneck.
  double shared_power = 0.6;  ///< Devices that share a chip or cores may slow each other to this.
  double largest_slowdown = 2000;  ///< A piece of a few microseconds may wait that long for a core.

  // How uncertain a cost is.
  double specification_spread = 1.5;  ///< Specifications are often wrong by four times.
  double clear_lead = 1.3;            ///< Devices whose specifications are closer count as equals.
  double link_spread = 0.7;           ///< Links run from PCIe 3 to PCIe 5.
  double other_size_spread = 0.4;     ///< Caches make an item's cost depend on the size.
  double team_spread = 0.15;          ///< A team that has not run may be slower than modelled.
  double noise = 0.06;                ///< Between two launches that are the same.
  double ageing = 0.025;              ///< Added with each launch, since machines change.
  double max_spread = 2;              ///< Ageing stops where nothing is ruled out any more.
  double established_spread = 0.45;   ///< Within this, a cost can be relied on.
  unsigned proving_pieces = 3;        ///< So many warm ones outweigh what earlier launches showed.
  double least_work_part = 1. / 16;   ///< Of a timing that overhead could explain altogether.
  double exact_sharpness = 0.7;  ///< Bounds that are closer than this count as an exact timing.
  double latency_part = 0.75;    ///< Of the shortest piece that a device has run.
  double map_weight = 0.7;  ///< One launch's noise moves the cost map only this part of the way.
  double least_balance = 0.75;    ///< Shares that are further out say nothing of their team's time.
  int harmless_variants = 4;      ///< So many new scalars that change nothing are a time step.
  double outlier_deviations = 3;  ///< Further out, a slow timing needs a second to confirm it.
  double burst_part = 0.1;     ///< Several in a row are excused if they lose this part of a stall.
  double largest_change = 50;  ///< A cost that is out of date may be wrong by this factor at most.
  double change_chance = 0.015;  ///< That it is, once ageing has made it uncertain.
  double recurrence = 0.25;      ///< Each time that one-off work comes back, less of it is excused.

  // Which team runs.
  double margin = 0.03;            ///< More devices must gain this part, since they use more power.
  double first_regret = 3;         ///< Trials may lose this many launches in all,
  double early_regret_rate = 0.3;  ///< though no more than this part of the time so far,
  double regret_rate = 0.005;      ///< and this part of all time on top.
  double slack_seconds = 1e-3;     ///< No user notices a loss that is shorter.
  double max_slowdown = 2;         ///< No trial may risk a launch that is this many times as long.
  double horizon = 25;            ///< A trial must be expected to repay itself in so many launches.
  double fallback_loss = 0.3;     ///< The most that a trial loses before the usual team takes over,
  double fallback_grace = 0.15;   ///< which it does once the trial is this part of a launch behind.
  int shadow_runs = 3;            ///< Of one sample, in a row, since the first is cold,
  double shadow_seconds = 0.25;   ///< unless they take so long that it makes no difference.
  double crowding_margin = 0.15;  ///< What a CPU must add, if it takes cores from the copying.
  double wake_seconds = 0.02;     ///< A kernel's launches justify opening another device,
  double wake_card_seconds = 0.1;  ///< or powering up a discrete GPU, once they have taken so long.

  // When resident data moves.
  double first_move_threshold = 0.25;  ///< The part of a copy's cost that staying must have lost.
  double move_threshold_growth = 1.6;  ///< Each move raises it, so that kernels cannot trade data.
  double max_move_threshold = 64;      ///< A lasting change must still be followed.
  double first_share = 1. / 16;        ///< A weaker device gets this much at first, and then more.

  // How large a piece is.
  double brief_seconds = 3e-3;    ///< A shorter launch cannot afford several pieces for a device.
  double timed_seconds = 500e-6;  ///< A shorter piece is mostly overhead.
  double stream_seconds = 2e-3;   ///< Transfers this long make a piece's overhead negligible.
  double short_stream_seconds = 8e-3;  ///< A shorter stream ends before its threads are warm.
  double waiting_seconds = 0.05;       ///< Pieces leave work for a device that is on its way.
  double watchdog_seconds = 2;         ///< Windows resets a GPU whose kernel takes this long.
  double stop_seconds = 0.16;          ///< A caller who stops a launch should wait no longer.
  double known_overrun = 8;       ///< Work that has been timed may take this many times as long,
  double time_step_overrun = 64;  ///< or this many with scalars that have never mattered,
  double unknown_overrun = 1000;  ///< or this many with any others.
  double growth = 3;              ///< An unproven piece is at most so many times all before it,
  double venture_part = 1. / 64;  ///< and this part of the grid, which may not be typical.
  double unmapped_roughness = 8;  ///< Until the grid is mapped, a piece may cost this much more.
  double steep_ratio = 6;       ///< Work is steep if most of it costs this much more than the rest.
  double flat_ratio = 1.6;      ///< Noise can make even work differ by this much.
  double cut_weight = 25;       ///< Balances the cost of one more piece against a late finish.
  double efficient_loads = 16;  ///< A piece of so many full loads, or cuts, hardly feels its ends.
  double sliver_ratio = 1.25;   ///< A piece may grow this much rather than leave a sliver over.
  double peak_decay = 0.8;  ///< The watchdog's estimate falls no faster than this for each piece.

  // When a piece has hung.
  double hang_ratio = 20;          ///< It has taken this many times as long as expected, and more:
  double hang_seconds = 3;         ///< on a device that has been timed,
  double blind_hang_seconds = 10;  ///< on one that has not,
  double compiler_hang_seconds = 20;  ///< on one whose driver may compile within any piece,
  double whole_hang_seconds = 120;    ///< or for a job that cannot be cut short.
};

inline constexpr Tuning tuning;

}  // namespace tandem::schedule
