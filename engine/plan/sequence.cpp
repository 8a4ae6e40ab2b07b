#include "plan/sequence.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "analysis/build_options.hpp"
#include "launch/infer.hpp"
#include "platform/identity.hpp"

namespace tandem::runtime {
namespace {

/// Bounds the time that a fused kernel takes to compile.
constexpr std::size_t max_fused_tokens = 8000;
/// OpenCL promises 1,024 bytes of parameters, and the rewrite takes some for the ids.
constexpr std::size_t max_fused_parameter_bytes = 896;
/// A pointer, its shift, and the numbers that place a private element.
constexpr std::size_t parameter_bytes_of_an_array = 48;
/// OpenCL promises eight, and a source's own tables may count.
constexpr std::size_t max_fused_constant_arrays = 4;

bool is_whole_buffer(const Binding& binding) {
  return !binding.always_copied && std::ranges::all_of(binding.uses, [](const Binding::Use& use) {
    return use.memory->bytes == use.memory->whole_bytes();
  });
}

bool run_alike(const Fusible& a, const Fusible& b) {
  const auto traits = [](const Fusible& one) {
    return std::tie(one.grid.dimensions, one.grid.size, one.grid.offset, one.options.device,
                    one.options.split, one.compiler_options, one.facts().fusability->pragmas);
  };
  return traits(a) == traits(b);
}

bool point_alike(const Parameter& a, const Parameter& b) {
  const auto traits = [](const Parameter& one) {
    return std::tie(one.kind, one.type.scalar, one.type.lanes, one.type.size, one.type.alignment);
  };
  return traits(a) == traits(b);
}

}  // namespace

std::shared_ptr<const Fusible> Fusible::of(const Launch& launch) {
  const analysis::KernelFacts& facts = launch.signature->facts;
  if (!launch.inferences || launch.shape.part || launch.units.empty() || launch.bindings.empty() ||
      !launch.whole_because.empty() || !launch.correction.empty() ||
      std::ranges::any_of(launch.bindings, &Binding::combined) ||
      !std::ranges::all_of(launch.bindings, is_whole_buffer))
    return nullptr;
  Fusible result{launch.kernel, launch.signature, launch.options, geometry_of(launch.shape)};
  for (const std::string& options : launch.kernel->program().options()) {
    analysis::BuildOptions parsed = analysis::parse_build_options(options);
    if (parsed.loosens_arithmetic()) return nullptr;
    result.compiler_options.push_back(std::move(parsed.for_compiler));
  }

  for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
    if (std::holds_alternative<Value>(launch.arguments[i])) continue;
    const Memory* const memory = std::get_if<Memory>(&launch.arguments[i]);
    if (!memory || memory->bytes == 0) return nullptr;
    // An `in` that the kernel may store to is either a copy, which was refused above, or one
    // buffer with an argument that is written.
    const Direction direction = facts.parameters[i].read_only        ? Direction::in
                                : memory->direction == Direction::in ? Direction::inout
                                                                     : memory->direction;
    result.uses.push_back({i, memory->bytes, direction,
                           analysis::ownership_of(i, {facts, result.grid, launch.arguments})});
  }
  return std::make_shared<const Fusible>(std::move(result));
}

std::optional<Sequence> Sequence::with(std::shared_ptr<const Fusible> launch,
                                       std::span<const std::size_t> arrays) const {
  if (!members_.empty() && !run_alike(*members_.front().launch, *launch)) return {};
  Sequence longer = *this;
  Member member{std::move(launch), {arrays.begin(), arrays.end()}};
  if (!longer.add_uses(member)) return {};
  longer.members_.push_back(std::move(member));
  const auto is_safe = [](const Array& array) {
    return !array.is_shared || !array.last_write ||
           (array.has_one_type && array.ownership && array.ownership->is_exclusive());
  };
  if (!std::ranges::all_of(longer.arrays_, is_safe) || !longer.is_within_limits()) return {};
  return longer;
}

bool Sequence::add_uses(Member& member) {
  const std::size_t position = members_.size();
  const analysis::KernelFacts& facts = member.launch->facts();
  const std::size_t known = arrays_.size();
  for (std::size_t u = 0; u < member.arrays.size(); ++u) {
    const std::size_t a = member.arrays[u];
    if (a >= known) continue;
    const bool writes = member.launch->uses[u].direction != Direction::in;
    member.follows = std::max(member.follows, writes ? arrays_[a].last_use : arrays_[a].last_write);
  }
  for (std::size_t u = 0; u < member.arrays.size(); ++u) {
    const Fusible::Use& use = member.launch->uses[u];
    const Parameter& parameter = facts.parameters[use.parameter];
    const std::size_t a = member.arrays[u];
    const bool is_new = a == arrays_.size();
    if (is_new) arrays_.push_back({&parameter, use.bytes, use.direction, use.ownership, position});
    Array& array = arrays_[a];
    if (!point_alike(*array.parameter, parameter)) return false;
    if (!is_new) array.ownership = analysis::join(array.ownership, use.ownership);
    const bool writes = use.direction != Direction::in;
    // Each parameter has a variable of its own, and does not see what is stored through another.
    const bool is_repeated = !is_new && array.last_use == position;
    if (!facts.fusability->may_be_private[use.parameter] ||
        (is_repeated &&
         (facts.fusability->reads_after_store || (writes && array.last_write == position))))
      array.may_be_private = false;
    array.has_one_type &=
        parameter.type.scalar != Scalar::none && facts.usage[use.parameter].keeps_type;
    array.is_shared |= a < known;
    array.is_first_read |= a >= known && !facts.usage[use.parameter].never_read;
    array.last_use = position;
    if (writes) array.last_write = position;
    if (writes && array.direction != use.direction) array.direction = Direction::inout;
  }
  return true;
}

bool Sequence::is_within_limits() const {
  std::size_t tokens = 0;
  std::uint64_t private_bytes = 0;
  std::size_t with_loops = 0;
  std::size_t parameter_bytes = arrays_.size() * parameter_bytes_of_an_array;
  for (const Member& member : members_) {
    const analysis::KernelFacts& facts = member.launch->facts();
    tokens += facts.fusability->tokens;
    private_bytes += facts.private_bytes;
    with_loops += facts.fusability->has_loop;
    for (const Parameter& parameter : facts.parameters) {
      // A wider one may need padding.
      if (parameter.kind == Parameter::Kind::value)
        parameter_bytes += parameter.type.size <= 4 ? 4 : 2 * parameter.type.size;
    }
  }
  std::uint64_t bytes = 0;
  std::size_t constants = 0;
  for (const Array& array : arrays_) {
    bytes += array.bytes;
    constants += array.parameter->kind == Parameter::Kind::constant;
  }
  // The fused kernel needs all of its arrays at once. Larger ones pass through a device in a chain.
  // And where an item's loops have only so many turns in all, the members would share those.
  const auto suits = [&](const DeviceState& device) {
    return bytes <= device.budget() &&
           (with_loops <= 1 || !platform::cuts_loops_short(device.device().claims));
  };
  return members_.size() <= max_length && tokens <= max_fused_tokens &&
         private_bytes <= analysis::harmless_private_bytes &&
         parameter_bytes <= max_fused_parameter_bytes && constants <= max_fused_constant_arrays &&
         std::ranges::all_of(members_.front().launch->kernel->program().machine().devices, suits);
}

bool Sequence::has_dependency() const {
  return std::ranges::any_of(members_, [](const Member& one) { return one.follows.has_value(); });
}

std::uint64_t Sequence::bytes_used_again() const {
  std::uint64_t bytes = 0;
  for (const Member& member : members_) {
    for (const Fusible::Use& use : member.launch->uses) bytes += use.bytes;
  }
  for (const Array& array : arrays_) bytes -= array.bytes;
  return bytes;
}

std::pair<std::vector<std::string>, std::size_t> Sequence::names() const {
  std::vector<std::string> all;
  all.reserve(members_.size());
  for (const Member& member : members_) all.push_back(member.launch->kernel->name());
  std::size_t round = 1;
  while (all.size() % round != 0 ||
         !std::equal(all.begin() + static_cast<std::ptrdiff_t>(round), all.end(), all.begin()))
    ++round;
  all.resize(round);
  return {std::move(all), members_.size() / round};
}

std::optional<analysis::FusionRecipe> Sequence::recipe(std::size_t device) const {
  const auto [kernels, rounds] = names();
  // PoCL names files after a kernel.
  constexpr std::size_t max_name_length = 100;
  analysis::FusionRecipe recipe{
      fmt::format("fused_{}{}", rounds > 1 ? fmt::format("{}x_", rounds) : "",
                  fmt::join(kernels, "_"))
          .substr(0, max_name_length),
      members_.front().launch->grid.items()};
  for (const Member& member : members_) {
    const std::shared_ptr<Build> build = member.launch->kernel->program().status(device).build;
    if (!build || !build->text) return {};
    recipe.members.push_back({build->text, &member.launch->facts(), member.arrays});
  }
  for (const Array& array : arrays_) {
    const auto& own = array.ownership;
    auto& element = recipe.arrays.emplace_back();
    if (array.is_shared && array.last_write && array.may_be_private && own &&
        analysis::can_be_private(*own, array.parameter->type.size) &&
        analysis::Interval{0, static_cast<std::int64_t>(array.bytes) - 1}.covers(own->bytes()))
      element = {*own, /*is_loaded=*/array.is_first_read || !own->fills};
  }
  return recipe;
}

void Sequence::gather(std::size_t member, std::span<const Argument> given,
                      std::vector<Argument>& arrays, std::vector<Argument>& values) const {
  auto next = members_[member].arrays.begin();
  for (const Argument& argument : given) {
    const Memory* const memory = std::get_if<Memory>(&argument);
    if (!memory) {
      values.push_back(argument);
    } else if (const std::size_t a = *next++; a == arrays.size()) {
      // A declared reach held for one member. The fused kernel's is inferred.
      arrays.emplace_back(Memory{.data = memory->data,
                                 .array = memory->array,
                                 .bytes = memory->bytes,
                                 .type = memory->type,
                                 .direction = arrays_[a].direction});
    }
  }
}

}  // namespace tandem::runtime
