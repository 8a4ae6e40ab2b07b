// Jobs on tandem::Array: pinned on the host, resident on the devices, or too large for them.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <stdexcept>

#include "studies/machine.hpp"
#include "studies/pinned_link.hpp"
#include "studies/study.hpp"

namespace bench {
namespace {

enum class Travel { host_to_host, resident };

/// A job of floats whose last argument is its output, with every argument moved to an Array.
class ArrayJob {
 public:
  ArrayJob(const Job& job, Engine& engine)
      : job_(job), engine_(engine), kernel_(engine.kernel_for(job)), arguments_(job.arguments) {
    for (tandem::Argument& argument : arguments_) {
      auto& memory = std::get<tandem::Memory>(argument);
      arrays_.emplace_back(engine, std::span(reinterpret_cast<const float*>(memory.data),
                                             memory.bytes / sizeof(float)));
      memory.data = nullptr;
      memory.array = arrays_.back().state();
    }
  }

  tandem::Report run(Travel travel) {
    if (travel == Travel::resident) return engine_.run_list(kernel_, {}, job_.grid, arguments_);
    // A write view drops the devices' copies, as if the host had made new inputs.
    for (std::size_t i = 0; i + 1 < arrays_.size(); ++i) (void)arrays_[i].write();
    tandem::Report report = run(Travel::resident);
    (void)arrays_.back().read();
    return report;
  }

  void run_and_check(Travel travel) {
    std::fill_n(arrays_.back().overwrite().begin(), job_.items(), std::nanf(""));
    run(travel);
    const auto result = arrays_.back().read();
    if (std::any_of(result.begin(), result.end(), [](float x) { return std::isnan(x); })) {
      throw std::runtime_error("part of the Array is unwritten");
    }
    std::memcpy(job_.output().data, result.data(), job_.output().bytes);
    job_.check_output();
  }

 private:
  Job job_;
  Engine& engine_;
  tandem::Kernel kernel_;
  std::vector<tandem::Argument> arguments_;
  std::vector<tandem::Array<float>> arrays_;
};

Contender in_arrays(std::string name, const Job& job, Engine& engine, Travel travel) {
  const auto arrays = std::make_shared<ArrayJob>(job, engine);
  return {std::move(name), [=] { return arrays->run(travel); },
          [=] { arrays->run_and_check(travel); }};
}

/// Steps of the heat stencil between two Arrays, from the job's input.
class Stencil {
 public:
  Stencil(const Job& job, Engine& engine)
      : job_(job),
        engine_(engine),
        kernel_(engine.kernel_for(job)),
        now_(engine, std::span(reinterpret_cast<const float*>(input().data), job.items())),
        next_(engine, job.items()) {}

  /// Queues all the steps, waits once, and reports on the last.
  tandem::Report run(int steps) {
    const std::size_t width = job_.grid.size()[0];
    tandem::Event last;
    for (int step = 0; step < steps; ++step) {
      last = engine_.enqueue(kernel_, job_.grid, in(now_).per_row(width).halo(1),
                             out(next_).per_row(width));
      std::swap(now_, next_);
    }
    engine_.finish();
    tandem::Report report = last.report();
    rows_moved.push_back(0);
    for (const auto& device : report.devices) {
      rows_moved.back() += 1.0 * (device.bytes_in + device.bytes_out) / (width * sizeof(float));
    }
    return report;
  }

  void restart_and_check() {
    std::memcpy(now_.overwrite().data(), input().data, input().bytes);
    run(1);
    std::memcpy(job_.output().data, now_.read().data(), job_.output().bytes);
    job_.check_output();
  }

  std::vector<double> rows_moved;  ///< In the last step of each call so far.

 private:
  [[nodiscard]] const tandem::Memory& input() const {
    return std::get<tandem::Memory>(job_.arguments[0]);
  }

  Job job_;
  Engine& engine_;
  tandem::Kernel kernel_;
  tandem::Array<float> now_;
  tandem::Array<float> next_;
};

Outcome stencil_on_pair(Machine& machine) {
  Team& team = machine.unequal_pair();
  const Job job = machine.jobs.heat(machine.items(1 << 22));
  const int steps = machine.small ? 10 : 125;  // In each of a contest's eight turns.
  std::vector<Contender> contenders;
  const auto enter = [&](std::string name, Engine& engine) {
    auto stencil = std::make_shared<Stencil>(job, engine);
    contenders.push_back({std::move(name), [=] { return stencil->run(steps); },
                          [=] { stencil->restart_and_check(); }});
    return stencil;
  };
  const auto together = enter("cpp", team.together);
  for (std::size_t d = 0; d < team.alone.size(); ++d) enter(name_alone(d), team.alone[d]);

  Outcome outcome = contest(contenders, machine.seconds(0.6));
  outcome.figures["rows_moved_per_step"] = median(together->rows_moved);
  return outcome;
}

}  // namespace

void add_array_studies(Studies& studies, Machine& machine) {
  const std::size_t n = machine.items(1 << 27);

  studies.emplace_back("arrays/haversine", [&machine, n] {
    Team& team = machine.whole();
    const Job job = machine.jobs.haversine(n);
    const cl_device_id gpu[] = {team.devices[0]()};
    Engine cramped(gpu, {.device_memory_budget = 3 * n * sizeof(float) / 4,
                         .in_place = false,
                         .disk_cache = false});
    return contest({in_arrays(name_alone(0), job, team.alone[0], Travel::host_to_host),
                    in_arrays("quarter_budget", job, cramped, Travel::host_to_host),
                    pinned_link(job, team.devices[0])},
                   machine.seconds(0.4));
  });

  studies.emplace_back("arrays/stencil", [&machine] { return stencil_on_pair(machine); });

  studies.emplace_back("scaling/data", [&machine, n] {
    Engine& engine = machine.whole().together;
    return contest({on_engine("tenfold", machine.jobs.haversine(n), engine),
                    on_engine("once", machine.jobs.haversine(n / 10), engine)},
                   machine.seconds(0.4));
  });

  studies.emplace_back("scaling/launches", [&machine] {
    // Each series starts on new Arrays, so that whatever grows with their history shows.
    const Job job = machine.jobs.vector_add(1024);
    Engine& engine = machine.whole().together;
    const auto series = [&](std::string name, int launches) {
      const auto call = [&engine, &job, launches] {
        ArrayJob arrays(job, engine);
        for (int i = 0; i < launches; ++i) arrays.run(Travel::resident);
        return tandem::Report{};
      };
      return Contender{std::move(name), call,
                       [&] { ArrayJob(job, engine).run_and_check(Travel::resident); }};
    };
    const int launches = machine.small ? 20 : 2000;
    return contest({series("tenfold", 10 * launches), series("once", launches)},
                   machine.seconds(0.3));
  });
}

}  // namespace bench
