#include "execute/variant_trials.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "memory/array_part.hpp"

namespace tandem::runtime {
namespace {

using Integer = analysis::Assumptions::Integer;

/// A kernel that runs less often than this is never timed for a variant.
constexpr std::uint64_t launches_before_variants = 64;
/// A guess at how long a GPU's driver holds up launches while it loads new code.
constexpr double gpu_load_seconds = 10e-3;

/// Devices are little-endian, as the host is.
std::uint64_t bits_of(const BuiltKernel& kernel, std::size_t parameter) {
  const std::vector<std::byte>& bytes = kernel.arguments[parameter].bytes;
  std::uint64_t bits = 0;
  if (!bytes.empty()) std::memcpy(&bits, bytes.data(), std::min(bytes.size(), sizeof(bits)));
  return bits;
}

std::uint64_t hash_values(const BuiltKernel& kernel) {
  std::uint64_t hash = 0;
  for (std::size_t i = 0; i < kernel.arguments.size(); ++i) {
    if (kernel.facts.parameters[i].kind == Parameter::Kind::value)
      hash = 31 * hash + bits_of(kernel, i);
  }
  return hash;
}

bool are_apart(const analysis::KernelFacts& facts, std::span<const Argument> arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Memory* const one = std::get_if<Memory>(&arguments[i]);
    for (std::size_t j = 0; one && j < i; ++j) {
      const Memory* const other = std::get_if<Memory>(&arguments[j]);
      if (!other || (facts.parameters[i].read_only && facts.parameters[j].read_only)) continue;
      if (memory::addresses_of(*one).overlaps(memory::addresses_of(*other))) return false;
    }
  }
  return !arguments.empty();
}

}  // namespace

VariantTrials::Choice VariantTrials::choose(const memory::DeviceContext& context,
                                            const BuiltKernel& kernel,
                                            std::span<const Argument> arguments, Size size) {
  const bool buffers_are_apart = are_apart(kernel.facts, arguments);
  const schedule::Tuner::Work work{size.items, hash_values(kernel)};
  const auto holds = [&](Integer one) { return bits_of(kernel, one.parameter) == one.bits; };
  for (Variant& variant : variants_) {
    // A build may use fewer assumptions than it was offered.
    const BuiltKernel* const built =
        variant.built->has_ended ? variant.built->kernel.get() : nullptr;
    const analysis::Assumptions& assumed = built ? variant.built->assumptions : variant.assumptions;
    if ((assumed.buffers_are_apart && !buffers_are_apart) ||
        !std::ranges::all_of(assumed.integers, holds))
      continue;
    // A variant may need more registers, and so smaller groups.
    return built && size.group_items <= built->max_group_items ? choose(variant, context, work)
                                                               : Choice();
  }
  return variants_.size() < max_variants ? watch(context, kernel, buffers_are_apart, work)
                                         : Choice();
}

VariantTrials::Choice VariantTrials::choose(Variant& variant, const memory::DeviceContext& context,
                                            schedule::Tuner::Work work) {
  variant.trials.tuner.note_built();
  const auto [way, is_timed] = variant.trials.choose(context, work);
  launches_of_variants_ += way;
  return {way == 1 ? variant.built->kernel.get() : nullptr, is_timed ? &variant.trials : nullptr};
}

VariantTrials::Choice VariantTrials::watch(const memory::DeviceContext& context,
                                           const BuiltKernel& kernel, bool buffers_are_apart,
                                           schedule::Tuner::Work work) {
  for (std::size_t i = 0; watch_.launches == 0 && i < kernel.facts.parameters.size(); ++i) {
    if (!analysis::is_integer_value(kernel.facts.parameters[i])) continue;
    watch_.integers.push_back({i, bits_of(kernel, i)});
    watch_.changed_at.push_back(0);
  }
  ++watch_.launches;
  for (std::size_t i = 0; i < watch_.integers.size(); ++i) {
    const std::uint64_t bits = bits_of(kernel, watch_.integers[i].parameter);
    if (std::exchange(watch_.integers[i].bits, bits) != bits)
      watch_.changed_at[i] = watch_.launches;
  }
  if (!buffers_are_apart) watch_.overlapped_at = watch_.launches;

  const Machine& machine = *kernel.variant_builder->machine;
  if (watch_.launches < launches_before_variants || machine.optional_builds.is_spent()) return {};
  if (!watch_.trials) {
    watch_.trials.emplace(schedule::Tuner::Terms{
        .ways = 2,
        .first_seconds = context.is_cpu() ? TimedTrials::cpu_compile_seconds : gpu_load_seconds,
        .needs_build = true,
        .regret = machine.variant_regret});
  }
  if (watch_.trials->choose(context, work).is_timed) return {.timed_for = &*watch_.trials};
  if (watch_.trials->tuner.wants_build() && machine.optional_builds.is_free()) start_build(kernel);
  return {};
}

/// Offers what has held for the later half of the launches.
void VariantTrials::start_build(const BuiltKernel& kernel) {
  const std::uint64_t since = watch_.launches / 2;
  analysis::Assumptions offered{.buffers_are_apart = watch_.overlapped_at <= since};
  for (std::size_t i = 0; i < watch_.integers.size(); ++i) {
    if (watch_.changed_at[i] <= since) offered.integers.push_back(watch_.integers[i]);
  }
  if (offered.integers.empty() && !offered.buffers_are_apart) return;
  auto built = kernel.variant_builder->start(kernel.facts, offered);
  if (!built) return;
  variants_.push_back({std::move(offered), std::move(built), std::move(*watch_.trials)});
  watch_ = {};
}

}  // namespace tandem::runtime
