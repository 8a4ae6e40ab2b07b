#include "cluster/part.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <new>
#include <utility>

#include "memory/arithmetic.hpp"

namespace tandem::cluster {
namespace {

Reach reach_of(Reach declared, const Operand::Use& use) {
  // A `touches` function may read data that only the root has. The window bounds it instead.
  // And the root may have ignored a reach that the source contradicts.
  if (use.reach == Reach::Kind::custom || use.reach == Reach::Kind::anything) return {};
  declared.kind = use.reach;
  declared.counter = nullptr;
  declared.counter_index = use.counter_position;
  return declared;
}

/// The argument as this rank's engine is to see it.
void place(Memory& argument, const Operand::Use& use, const Window& window,
           const DistributedState* in_place) {
  memory::Bytes held;  // From the argument's start.
  if (in_place) {
    held = in_place->window();
    argument.array = in_place->storage().array;
  } else {
    const auto within = [&](std::uint64_t byte) {
      return std::clamp(byte, use.extent.begin, use.extent.end) - use.extent.begin;
    };
    held.begin = memory::round_up(within(window.extent.begin), use.element_bytes);
    held.end = std::max(held.begin, within(window.extent.end));
    if (held.size() != 0)
      argument.data = window.data + (use.extent.begin + held.begin - window.extent.begin);
  }
  argument.bytes = held.size();
  argument.bytes_before = use.bytes_before + held.begin;
  argument.bytes_after = use.whole_bytes - use.bytes_before - held.end;
}

}  // namespace

Window Window::allocate(memory::Bytes extent) {
  if (extent.size() == 0) return {};
  static constexpr std::align_val_t page{4 * memory::KiB};
  const std::size_t lead = extent.begin % static_cast<std::size_t>(page);
  std::shared_ptr<void> pages(::operator new(lead + extent.size(), page),
                              [](void* own) { ::operator delete(own, page); });
  std::byte* const first = static_cast<std::byte*>(pages.get()) + lead;
  return {first, extent, std::move(pages)};
}

memory::Bytes hull_of(const ByteRanges& ranges) {
  return ranges.empty() ? memory::Bytes{} : memory::Bytes{ranges.front().begin, ranges.back().end};
}

Spans whole_stream(const Operands& operands, const Windows& windows, bool only_written) {
  Spans stream;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    if (operands[k].way != Operand::Way::whole || (only_written && !operands[k].written)) continue;
    stream.push_back(windows[k].all());
  }
  return stream;
}

Spans sliced_stream(const Operands& operands, const Windows& windows,
                    const std::vector<ByteRanges>& slices, bool only_written) {
  Spans stream;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    if (only_written && !operands[k].written) continue;
    for (const memory::Bytes range : slices[k]) stream.push_back(windows[k].at(range));
  }
  return stream;
}

std::future<Report> submit_part(const Call& call, const Operands& operands, const Grid& part,
                                const Windows& windows) {
  std::vector<Argument> arguments = call.arguments;
  for (Argument& argument : arguments) {
    Memory* const given = std::get_if<Memory>(&argument);
    if (!given) continue;
    // One that is no operand's stays empty, and needs no reach.
    *given = {.type = given->type, .direction = given->direction, .shape = given->shape};
  }
  for (std::size_t k = 0; k < operands.size(); ++k) {
    const bool in_place = operands[k].way == Operand::Way::in_place;
    for (const Operand::Use& use : operands[k].uses) {
      auto& argument = std::get<Memory>(arguments[use.position]);
      argument.reach = reach_of(std::get<Memory>(call.arguments[use.position]).reach, use);
      place(argument, use, windows[k], in_place ? call.array_at(use.position) : nullptr);
    }
  }
  const RunOptions& options = call.options;
  return call.state.engine->submit_list(
      call.kernel, {.stop = options.stop, .isolate = options.isolate}, part, std::move(arguments));
}

bool is_ready(const std::future<Report>& run) {
  return run.valid() && run.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

void note_report(Reply& reply, const Report& report) {
  reply.limit = report.limit;
  std::string& errors = reply.device_error;
  for (const DeviceReport& device : report.devices) {
    if (device.error.empty()) continue;
    errors += fmt::format("{}{}: {}", errors.empty() ? "" : "; ", device.name, device.error);
  }
}

}  // namespace tandem::cluster
