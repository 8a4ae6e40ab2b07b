#include "queue/command_checks.hpp"

#include <fmt/format.h>

#include <string>

#include "launch/check.hpp"

namespace tandem::runtime {
namespace {

/// Empty for a copy.
std::span<const Parameter> parameters_of(const Command::Request& request) {
  if (request.launch) return request.launch->parameters();
  return request.kernel ? std::span(request.kernel->parameters()) : std::span<const Parameter>();
}

[[noreturn]] void refuse(const Command& command, std::size_t index, std::string_view problem) {
  const std::string argument = command.kind == Command::Kind::launch
                                   ? name_argument(parameters_of(*command.request), index)
                               : index == 0 ? "its source"
                                            : "its target";
  throw ArgumentError(fmt::format("{}: {}: {}", command.name(), argument, problem));
}

std::string describe(const HostType& type) {
  if (type.boolean) return "bool";
  return type.scalar != Scalar::none && type.size == size_of(type.scalar)
             ? std::string(to_string(type.scalar))
             : fmt::format("elements of {} bytes", type.size);
}

}  // namespace

void check_copy(const Memory& from, const Memory& to) {
  if (from.remote || to.remote) {
    throw ArgumentError(
        "A copy cannot reach an array that is spread over several machines. Gather it first.");
  }
  const auto is_raw = [](const HostType& type) {
    return type.scalar == Scalar::none && type.size == 1;
  };
  // A vector's lanes are its scalars in a row, so only scalars and structs have to match.
  const bool same_type = from.type.scalar == to.type.scalar &&
                         (from.type.boolean || !to.type.boolean) &&
                         (from.type.scalar != Scalar::none || from.type.size == to.type.size);
  if (!same_type && !is_raw(from.type) && !is_raw(to.type)) {
    throw ArgumentError(fmt::format(
        "A copy converts nothing, and its source holds {} but its target {}. Use transform.",
        describe(from.type), describe(to.type)));
  }
  if (from.bytes != to.bytes) {
    throw ArgumentError(fmt::format(
        "A copy's source has {} elements, of {} bytes in all, but its target has {}, of {}. Pass a "
        "subspan of the longer one.",
        from.bytes / from.type.size, from.bytes, to.bytes / to.type.size, to.bytes));
  }
  const memory::Bytes source = memory::addresses_of(from);
  const memory::Bytes target = memory::addresses_of(to);
  if (source != target && source.overlaps(target))
    throw ArgumentError("A copy's source and target overlap. Copy through another Array.");
}

void check_borrowed_memory(const Command& command) {
  const std::span arguments = command.request->arguments();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Memory* const memory = std::get_if<Memory>(&arguments[i]);
    if (!memory) continue;
    if (memory->temporary && !command.blocking) {
      refuse(command, i,
             "a queued command borrows its ranges, and this one is a temporary. Keep it in a "
             "variable until the command has ended, or call run.");
    }
    if (!memory->array || !memory->array->users().has_views()) continue;
    const std::span parameters = parameters_of(*command.request);
    const bool writes =
        memory->direction != Direction::in && (i >= parameters.size() || !parameters[i].read_only);
    if (memory->array->users().has_view_of(memory::addresses_of(*memory), writes)) {
      refuse(command, i,
             "the host still has a view of this Array, which would go stale. Let the view go out "
             "of scope first.");
    }
  }
}

std::exception_ptr cancelled_before_start(const Command& command) {
  return std::make_exception_ptr(
      Cancelled(fmt::format("{} was cancelled. No output was changed.", command.name())));
}

}  // namespace tandem::runtime
