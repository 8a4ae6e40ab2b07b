#include "execute/advice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "launch/infer.hpp"
#include "launch/work.hpp"

namespace tandem::runtime {
namespace {

/// The names of the arrays that pass the test, as a phrase; or empty.
template <class Test>
std::string names_of(const Launch& launch, Test test) {
  std::vector<std::size_t> positions;
  for (const Binding& binding : launch.bindings) {
    if (test(binding)) positions.push_back(binding.uses.front().index);
  }
  if (launch.routine && !positions.empty()) return "the data";
  std::ranges::sort(positions);
  std::string phrase;
  for (const std::size_t position : positions) {
    const char* const joint = phrase.empty() ? "" : position == positions.back() ? " and " : ", ";
    phrase += fmt::format("{}'{}'", joint, launch.parameters()[position].name);
  }
  return phrase;
}

/// The same for only the buffers that are large enough to matter.
template <class Test>
std::string arrays_that(const Launch& launch, Test test) {
  std::uint64_t largest = 0;
  for (const Binding& binding : launch.bindings) largest = std::max(largest, binding.bytes);
  return names_of(launch, [&](const Binding& one) {
    return one.bytes >= largest / negligible_ratio && !one.is_image() && test(one);
  });
}

bool could_be_declared(const Binding& binding) {
  const Reach& reach = binding.memory().reach;
  return !binding.constant && !binding.sliced &&
         (reach.kind == Reach::Kind::anything || inferred_touches(reach));
}

/// Why no reach was inferred for the largest array that has none, as a sentence; or nothing. An
/// array that every piece really needs is named only if transfers limit the launch.
std::string why_whole(const Launch& launch, const Report& report) {
  if (!launch.inferences || !launch.whole_because.empty()) return {};
  const bool has_choice = report.devices.size() > 1 && !launch.options.device;
  const bool is_limit = report.limit == Limit::transfer;
  std::uint64_t least = 0;
  for (const Binding& binding : launch.bindings)
    least = std::max(least, binding.bytes / negligible_ratio);
  std::string sentence;
  for (const Binding& binding : launch.bindings) {
    const std::size_t index = binding.uses.front().index;
    const analysis::Indexing::Note& note = (*launch.inferences)[index].why_whole(launch.shape.cut);
    // Devices that work in place read an array where it is.
    const bool costs = binding.written() || launch.machine().room_for_copies() != 0;
    if (!could_be_declared(binding) || note.obstacle.empty() || binding.bytes < least ||
        !(is_limit || (has_choice && costs && !note.is_understood)))
      continue;
    least = binding.bytes + 1;
    sentence = fmt::format("'{}' is not sliced: at line {}, {}.", launch.parameters()[index].name,
                           note.line, note.obstacle);
  }
  return sentence;
}

std::string on_transfer(const Launch& launch) {
  const auto travels_whole = [&](const Binding& one) {
    return could_be_declared(one) && launch.whole_because.empty() && (!one.stays || one.written());
  };
  const std::string undeclared = arrays_that(launch, travels_whole);
  if (!undeclared.empty()) {
    return fmt::format(
        "If each item touches only its own part of {}, declare that reach: each device then "
        "moves only its share, while its kernel runs.",
        undeclared);
  }
  const std::string ranges = arrays_that(launch, [](const Binding& one) { return !one.array; });
  if (!ranges.empty()) {
    return fmt::format(
        "Keep {} in Arrays, which travel without a staging copy and stay on the devices between "
        "launches.",
        ranges);
  }
  const std::string streamed = arrays_that(launch, [](const Binding& one) { return !one.stays; });
  if (streamed.empty()) return {};
  return fmt::format(
      "The host uses {} between launches, or the devices lack the room, so each launch pays for "
      "the trip. Do more work in each.",
      streamed);
}

/// A launch that its kernel limits gains only from another device, or from a better split.
std::string on_compute(const Launch& launch, const Report& report) {
  if (report.devices.size() == 1 || launch.options.device) return {};
  if (!launch.whole_because.empty()) {
    if (launch.routine || !launch.signature->facts.obstacle.empty()) return {};
    for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
      const Memory* const memory = std::get_if<Memory>(&launch.arguments[i]);
      if (!memory || !launch.signature->facts.usage[i].synchronises) continue;
      if (memory->reach.kind == Reach::Kind::reduced) continue;
      return fmt::format(
          "If '{}' only gathers a result or counts a list's entries, declare that, and the devices "
          "can share the work.",
          launch.parameters()[i].name);
    }
    return {};
  }

  const auto busiest = std::ranges::max_element(report.devices, {}, &DeviceReport::busy_seconds);
  const auto partly_idle = [&](const DeviceReport& device) {
    return device.busy_seconds < nearly_throughout * busiest->busy_seconds && device.error.empty();
  };
  if (!launch.options.split.empty()) {
    if (std::ranges::none_of(report.devices, partly_idle)) return {};
    return "The fixed split leaves a device idle. Without one, shares follow measured speed.";
  }
  for (const DeviceReport& device : report.devices) {
    if (!device.error.empty())
      return fmt::format("{} could have helped, but for its error.", device.name);
  }
  if (std::ranges::none_of(report.devices, partly_idle)) return {};
  const std::string undeclared = arrays_that(
      launch, [](const Binding& one) { return could_be_declared(one) && one.written(); });
  if (!undeclared.empty()) {
    return fmt::format(
        "If each item writes only its own part of {}, declare that reach: devices can then help "
        "without private copies.",
        undeclared);
  }
  return report.expected_seconds == 0 ? "Later launches are shared better, from this one's timings."
                                      : "";
}

/// An `in` that the kernel only writes was probably meant as an `out`.
std::string on_discarded(const Launch& launch) {
  const std::string names = names_of(launch, [&](const Binding& one) {
    return one.role == Binding::Role::scratch &&
           (one.is_image() || launch.signature->facts.usage[one.uses.front().index].only_stored);
  });
  if (names.empty()) return {};
  return fmt::format("What the kernel wrote to {} was discarded. Pass results as out.", names);
}

std::string on_limit(const Launch& launch, const Report& report, double queued_seconds) {
  switch (report.limit) {
    case Limit::launch:
      return queued_seconds > report.seconds / 2
                 ? "Other launches were using the devices."
                 : "The job is too small to repay a launch. Give each launch more items.";
    case Limit::build:
      return launch.machine().cache
                 ? "Later launches reuse the build, and so do later processes."
                 : "Later launches reuse the build, and with disk_cache so would later processes.";
    case Limit::transfer:
      return on_transfer(launch);
    case Limit::compute:
      break;
  }
  return on_compute(launch, report);
}

}  // namespace

std::string advise_on_declarations(const Launch& launch) {
  if (launch.correction.empty()) return {};
  return fmt::format("Correct or remove a declaration that was ignored. For {}.",
                     launch.correction);
}

std::string advise(const Launch& launch, const Report& report, double queued_seconds) {
  if (!launch.correction.empty()) return advise_on_declarations(launch);
  std::string advice = on_discarded(launch);
  if (launch.options.verify)
    return advice.empty() ? "Once the declarations pass, leave verify off: it is slow." : advice;
  for (const std::string& more :
       {why_whole(launch, report), on_limit(launch, report, queued_seconds)})
    advice += (advice.empty() || more.empty() ? "" : " ") + more;
  return advice;
}

}  // namespace tandem::runtime
