#include "launch/chain.hpp"

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace tandem::runtime {
namespace {

using Launches = std::span<const std::shared_ptr<const Launch>>;

bool have_the_same_pieces(const Launch& a, const Launch& b) {
  const auto cuts = [](const Shape& shape) {
    return std::tie(shape.dimensions, shape.size, shape.offset, shape.group, shape.grouping,
                    shape.cut, shape.coarser_grain);
  };
  return &a.kernel->program() == &b.kernel->program() && cuts(a.shape) == cuts(b.shape);
}

/// Whether a chain can use the array. One that is always copied may overlap another, and would miss
/// what the chain writes there.
bool is_plain_binding(const Binding& binding) {
  return !binding.always_copied && !binding.is_image() && !binding.combined();
}

/// An array that one kernel fills before any other uses it needs none of its old values.
void note_filled(Launch& chain) {
  for (Binding& binding : chain.bindings) {
    std::size_t index = std::ranges::min(binding.uses, {}, &Binding::Use::index).index;
    auto first = chain.chain.begin();
    for (; index >= (*first)->arguments.size(); ++first) index -= (*first)->arguments.size();
    binding.filled = std::ranges::any_of((*first)->bindings, [&](const Binding& own) {
      return own.filled && own.host == binding.host && own.bytes == binding.bytes &&
             own.touched.covers(binding.touched);
    });
    if (binding.filled) binding.role = Binding::Role::output;
  }
}

/// The chain takes all of its kernels' arguments, one kernel after another.
std::shared_ptr<Launch> combine(Launches launches) {
  const auto append = [](auto& all, const auto& more) {
    all.insert(all.end(), more.begin(), more.end());
  };
  auto signature = std::make_shared<Signature>(std::span<const Argument>());
  auto routine = std::make_shared<Routine>();
  std::vector<Argument> arguments;
  for (const std::shared_ptr<const Launch>& launch : launches) {
    routine->name += (routine->name.empty() ? "" : " + ") + launch->kernel->name();
    append(signature->facts.parameters, launch->signature->facts.parameters);
    append(signature->facts.usage, launch->signature->facts.usage);
    append(arguments, launch->arguments);
  }
  const Launch& first = *launches.front();
  auto state = first.kernel->program().routine(routine->name);
  auto chain = std::make_shared<Launch>(std::move(state), std::move(signature), std::move(routine),
                                        RunOptions(), first.shape, std::move(arguments));
  chain->chain.assign(launches.begin(), launches.end());
  return chain;
}

}  // namespace

bool can_chain(const Launch& launch) {
  const auto& [split, verify, progress, stop, isolate, device, host] = launch.options;
  // The driver is the first to check a value of such a type, and may refuse it.
  const auto is_unsized = [](const Parameter& one) {
    return one.kind == Parameter::Kind::value && one.type.size == 0;
  };
  return split.empty() && !verify && !progress && !stop.stop_possible() && !isolate && !device &&
         !host && !launch.routine && !launch.shape.part && !launch.units.empty() &&
         launch.whole_because.empty() && launch.correction.empty() && !launch.deferred() &&
         !launch.signature->facts.prints &&
         std::ranges::all_of(launch.bindings, is_plain_binding) &&
         std::ranges::none_of(launch.parameters(), is_unsized);
}

std::shared_ptr<Launch> chain_of(Launches launches) {
  std::shared_ptr<Launch> longest;
  for (std::size_t count = 2; count <= launches.size(); ++count) {
    if (!have_the_same_pieces(*launches.front(), *launches[count - 1])) break;
    // An array that is written stays sliced only if every kernel has the same footprints in it.
    std::shared_ptr<Launch> chain = combine(launches.first(count));
    if (chain->deferred() || !chain->whole_because.empty() ||
        !std::ranges::all_of(chain->bindings, is_plain_binding))
      break;
    longest = std::move(chain);
  }
  if (longest) note_filled(*longest);
  return longest;
}

}  // namespace tandem::runtime
