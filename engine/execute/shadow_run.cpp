#include "execute/shadow_run.hpp"

#include <cstring>
#include <utility>

#include "execute/balanced_run.hpp"

namespace tandem::runtime {
namespace {

void copy_bytes(const std::byte* from, std::byte* to, const memory::ByteSet& bytes) {
  for (const memory::Bytes range : bytes.ranges())
    std::memcpy(to + range.begin, from + range.begin, range.size());
}

/// Ends a device's time in a shadow run, and has every launch consider what that has found.
struct EndShadowRun {
  std::shared_ptr<KernelState> kernel;  ///< Keeps the machine alive.

  void operator()(DeviceState* device) const {
    Machine& machine = kernel->program().machine();
    device->in_shadow_run = false;
    ++machine.replans;
    machine.changes.raise();
  }
};
using ShadowClaim = std::unique_ptr<DeviceState, EndShadowRun>;

/// Some units of a launch, on memory of their own. Only the pages that they use are touched.
class ShadowRun {
 public:
  ShadowRun(const RunState& run, const schedule::Shadow& shadow, ShadowClaim claim)
      : claim_(std::move(claim)), profile_entry_(run.profile_entry), key_(run.balancer.key()) {
    const Launch& real = *run.launch;
    std::vector<Argument> arguments = real.arguments;
    for (const Binding& binding : real.bindings) {
      std::byte* const copy = copies_.emplace_back(memory::allocate_pages(binding.bytes)).get();
      for (const Binding::Use& use : binding.uses) {
        auto& memory = std::get<Memory>(arguments[use.index]);
        memory.array = nullptr;
        memory.data = copy + use.base;
        memory.reach = {};  // It may be a function of the caller's, which could be gone by then.
      }
    }
    launch_ = std::make_shared<Launch>(real.kernel, real.signature, nullptr,
                                       RunOptions{.device = shadow.device}, real.shape,
                                       std::move(arguments));
    launch_->shape.cut = real.shape.cut;
    launch_->units = shadow.units;
    launch_->only_measures = true;
    launch_->keep_whole("It only measures the device.");
    for (Binding& copy : launch_->bindings) {
      const Binding& binding =
          *std::ranges::find(real.bindings, copy.uses.front().index,
                             [](const Binding& one) { return one.uses.front().index; });
      if (binding.sliced) copy.touched = real.footprint(binding, real.box(shadow.units));
      copy.filled = binding.filled;
      if (binding.role == Binding::Role::output &&
          real.signature->facts.usage[copy.uses.front().index].never_read)
        continue;
      if (binding.array) binding.array.fetch(copy.touched, nullptr);
      copy_bytes(binding.host, copy.host, copy.touched);
    }
  }

  /// Each run starts from the caller's values, since a kernel may not be safe on its own results.
  void run() {
    std::vector<std::pair<const Binding*, memory::Pages>> saved;
    for (const Binding& binding : launch_->bindings) {
      if (!binding.written()) continue;
      saved.emplace_back(&binding, memory::allocate_pages(binding.bytes));
      copy_bytes(binding.host, saved.back().second.get(), binding.touched);
    }
    const double end = memory::now() + schedule::tuning.shadow_seconds;
    for (int count = 0; count < schedule::tuning.shadow_runs && memory::now() < end &&
                        !launch_->machine().is_closing;
         ++count) {
      for (const auto& [binding, values] : saved)
        copy_bytes(values.get(), binding->host, binding->touched);
      (void)run_balanced(launch_, profile_entry_, memory::now(), {.shadow_of = key_});
    }
  }

 private:
  ShadowClaim claim_;
  ProfileEntry& profile_entry_;  ///< The kernel's.
  schedule::Key key_;
  std::vector<memory::Pages> copies_;
  std::shared_ptr<Launch> launch_;
};

/// A device that fails has been marked so by then, and a lack of memory or of data is for the
/// caller's own launch to report.
template <class Work>
void ignoring_errors(Work work) {
  try {
    work();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace

void start_shadow_run(RunState& run) {
  const std::optional<schedule::Shadow>& shadow = run.balancer.shadow();
  if (!shadow || run.machine.is_closing) return;
  DeviceState& device = run.machine.devices[shadow->device];
  if (device.in_shadow_run.exchange(true)) return;
  ShadowClaim claim(&device, {run.launch->kernel});
  ignoring_errors([&] {
    (void)run.machine.threads.start(
        [copy = std::make_shared<ShadowRun>(run, *shadow, std::move(claim))] {
          ignoring_errors([&] { copy->run(); });
        });
  });
}

}  // namespace tandem::runtime
