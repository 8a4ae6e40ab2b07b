#include "plan/fusion.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "schedule/tuning.hpp"

namespace tandem::runtime {
namespace {

constexpr double cpu_launch_seconds = 100e-6;
constexpr double gpu_launch_seconds = 10e-6;
/// OpenCL does not tell a memory's speed, but it roughly keeps pace with the compute units.
constexpr double own_bytes_per_unit_second = 20e9;
constexpr double shared_bytes_per_unit_second = 2e9;

/// Null if the devices need different sources, or one of them cannot build it.
std::shared_ptr<KernelState> build_fused_kernel(const Sequence& sequence,
                                                std::vector<Argument>& numbers) {
  const Fusible& first = *sequence.members().front().launch;
  const std::shared_ptr<Machine>& machine = first.kernel->program().shared_machine();
  std::optional<analysis::FusedSource> fused;
  std::string name;
  std::vector<std::size_t> devices;
  for (std::size_t d = 0; d < machine->devices.size(); ++d) {
    const std::optional<analysis::FusionRecipe> recipe = sequence.recipe(d);
    if (!recipe) {
      // The fused source has lost the conditions by which a member's may have kept off this device.
      const auto varies = [](const Sequence::Member& one) {
        return one.launch->facts().varies_by_device || one.launch->kernel->program().options_vary();
      };
      if (std::ranges::any_of(sequence.members(), varies)) return nullptr;
      continue;
    }
    analysis::FusedSource own = analysis::fuse(*recipe);
    if (fused && fused->source != own.source) return nullptr;
    fused = std::move(own);
    name = recipe->name;
    devices.push_back(d);
  }
  if (!fused || machine->is_closing) return nullptr;

  const auto program =
      std::make_shared<ProgramState>(machine, std::move(fused->source), first.compiler_options);
  for (const std::size_t d : devices) program->start(d);
  // Used any sooner, it would take the data to whichever device was the first to build it.
  for (const std::size_t d : devices) {
    program->wait(d);
    const auto [stage, build] = program->status(d);
    if (stage != BuildStatus::Stage::built || !build->rewritten() || !build->find(name))
      return nullptr;
  }
  for (const std::int32_t number : fused->numbers) numbers.push_back(to_argument(number));
  return program->kernel(name);
}

}  // namespace

void LaunchCost::update(const LaunchHistory* history) {
  const Assignment* const assignment = history ? history->assignment_to_repeat().get() : nullptr;
  if (!assignment || assignment->report->start_seconds == measured_at_) return;
  measured_at_ = assignment->report->start_seconds;
  const double busy =
      std::ranges::max_element(assignment->report->devices, {}, &DeviceReport::busy_seconds)
          ->busy_seconds;
  if (busy <= 0) return;
  const Device& device = assignment->shares.front().build->context->device.info;
  kind_ = device.kind;
  compute_units_ = std::max(device.compute_units, 1U);
  // The first may include transfers that later launches do without.
  const double least = seconds_.known() ? busy : busy / 4;
  seconds_.observe({least, busy}, schedule::tuning.noise, schedule::tuning.stall_seconds);
}

double LaunchCost::overhead_seconds(std::size_t launches, std::uint64_t bytes) const {
  const double each = kind_ == DeviceKind::cpu ? cpu_launch_seconds : gpu_launch_seconds;
  const double rate =
      kind_ == DeviceKind::dgpu ? own_bytes_per_unit_second : shared_bytes_per_unit_second;
  return static_cast<double>(launches) * each +
         static_cast<double>(bytes) / (rate * compute_units_);
}

void Fusion::build() noexcept {
  try {
    kernel = build_fused_kernel(sequence, numbers);
    const auto [names, rounds] = sequence.names();
    const std::size_t count = sequence.members().size();
    for (std::size_t i = 0; i < count; ++i) {
      outlines.push_back(std::make_shared<const Report>(Report{
          .reason = fmt::format(" It was fused, as launch {} of {}: {}{}.{}", i + 1, count,
                                fmt::join(names, " + "),
                                rounds > 1 ? fmt::format(", {} times", rounds) : "",
                                i > 0 ? " The first reports the transfers and the busy time." : ""),
          .kernel = sequence.members()[i].launch->kernel->name()}));
    }
  } catch (const std::exception&) {
    kernel = nullptr;  // The launches go on one by one.
  }
  state = kernel ? State::ready : State::failed;
}

}  // namespace tandem::runtime
