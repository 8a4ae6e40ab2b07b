#include "platform/selector.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "platform/doctor/diagnosis.hpp"
#include "platform/system.hpp"
#include "platform/text.hpp"
#include "tandem/error.hpp"

namespace tandem::platform {
namespace {

bool is_kind_term(std::string_view term) {
  return term == "all" || term == "gpu" || term == "igpu" || term == "dgpu" || term == "cpu";
}

/// A longer number is part of a name, as in "4090".
bool is_index_term(std::string_view term) {
  return term.size() <= 2 && term.find_first_not_of("0123456789") == std::string_view::npos;
}

/// The positions of the devices that a lower-case term describes, duplicates included.
std::vector<std::size_t> matches_of(const std::vector<Device>& devices, const std::string& term) {
  const bool is_id =
      std::ranges::any_of(devices, [&](const Device& device) { return device.info.id == term; });
  const auto matches = [&](const Device& device) {
    const tandem::Device& info = device.info;
    if (is_id) return info.id == term;
    if (is_index_term(term)) return info.index == std::stoul(term);
    if (is_kind_term(term))
      return term == "all" || lower_case(to_string(info.kind)).ends_with(term);
    // The model is there for "arc a770", which the driver spells "Arc(TM) A770", and the
    // platform's vendor for "pocl" and "mesa".
    return term == lower_case(to_string(info.vendor)) || mentions(info.name, {term}) ||
           mentions(model_of(info.name), {term}) || mentions(info.platform, {term}) ||
           mentions(device.platform_vendor, {term});
  };
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    if (matches(devices[i])) positions.push_back(i);
  }
  return positions;
}

/// What an including term selects: duplicates, and devices that can give wrong results, only if it
/// describes nothing else.
std::vector<std::size_t> included_by(const std::vector<Device>& devices, const std::string& term) {
  const std::vector<std::size_t> matches = matches_of(devices, term);
  std::vector<std::size_t> originals = matches;
  std::erase_if(originals, [&](std::size_t i) { return !devices[i].info.duplicate_of.empty(); });
  const auto is_unsound = [&](std::size_t i) { return cuts_loops_short(devices[i].claims); };
  if (!std::ranges::all_of(originals, is_unsound)) std::erase_if(originals, is_unsound);
  return originals.empty() && !is_kind_term(term) ? matches : originals;
}

[[noreturn]] void refuse_selector(const Inventory& inventory, std::string_view cause) {
  std::string text = fmt::format(
      "{}. Name an index, an id, a kind (igpu, dgpu, gpu, cpu, all) or part of a name; 'tandem "
      "doctor' explains a missing GPU. This machine has:",
      cause);
  for (const Device& device : inventory.devices) {
    const tandem::Device& info = device.info;
    text += fmt::format("\n  {}: {} ({}, {}, id {}{})", info.index, info.name, to_string(info.kind),
                        info.platform, info.id,
                        info.duplicate_of.empty() ? "" : ", duplicate of " + info.duplicate_of);
  }
  for (const std::string& problem : inventory.problems) text += "\n  " + problem;
  throw ArgumentError(text);
}

}  // namespace

std::vector<Device> select(const Inventory& inventory, std::string_view selector) {
  const std::vector<Device>& devices = inventory.devices;
  if (devices.empty()) throw DeviceError(doctor::explain_no_device(inventory.problems));
  const bool is_default = trimmed(selector).empty();
  const std::string text =
      is_default ? environment("TANDEM_DEVICES").value_or("") : std::string(selector);
  const std::string origin =
      fmt::format("{} '{}'", is_default ? "TANDEM_DEVICES" : "device selector", text);

  std::vector<std::string> including;
  std::vector<std::string> excluding;
  for (const std::string& term : split(text, ',')) {
    if (term == "-") refuse_selector(inventory, origin + ": '-' needs a term after it");
    if (term.starts_with('-')) {
      excluding.emplace_back(trimmed(std::string_view(term).substr(1)));
    } else {
      including.push_back(term);
    }
  }
  if (including.empty()) including.emplace_back("all");

  std::vector<bool> chosen(devices.size());
  for (const std::string& term : including) {
    const std::vector<std::size_t> positions = included_by(devices, lower_case(term));
    if (positions.empty()) {
      refuse_selector(inventory, fmt::format("{}: no device matches '{}'", origin, term));
    }
    for (const std::size_t i : positions) chosen[i] = true;
  }
  for (const std::string& term : excluding) {
    for (const std::size_t i : matches_of(devices, lower_case(term))) chosen[i] = false;
  }

  std::vector<Device> selected;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    if (chosen[i]) selected.push_back(devices[i]);
  }
  if (selected.empty()) refuse_selector(inventory, origin + " leaves no device");
  return selected;
}

}  // namespace tandem::platform
