#include "cli/json.hpp"

#include <nlohmann/json.hpp>

namespace tandem::cli {

Tree tree_of(const Device& device) {
  return {{"index", device.index},
          {"id", device.id},
          {"name", device.name},
          {"vendor", to_string(device.vendor)},
          {"kind", to_string(device.kind)},
          {"platform", device.platform},
          {"driver_version", device.driver_version},
          {"memory_bytes", device.memory_bytes},
          {"compute_units", device.compute_units},
          {"has_double", device.has_double},
          {"has_half", device.has_half},
          {"duplicate_of", device.duplicate_of}};
}

std::string json_text(const Tree& tree) {
  return tree.dump(2, ' ', false, Tree::error_handler_t::replace) + '\n';
}

namespace {

Tree tree_of(const DeviceReport& device) {
  Tree pieces = Tree::array();
  for (const Piece& piece : device.pieces) {
    pieces.push_back({{"begin", piece.begin}, {"end", piece.end}});
  }
  return {{"id", device.id},
          {"name", device.name},
          {"items", device.items},
          {"bytes_in", device.bytes_in},
          {"bytes_out", device.bytes_out},
          {"busy_seconds", device.busy_seconds},
          {"error", device.error},
          {"pieces", pieces}};
}

Tree tree_of(const Report& report) {
  Tree devices = Tree::array();
  for (const DeviceReport& device : report.devices) devices.push_back(tree_of(device));
  return {{"seconds", report.seconds},
          {"reason", report.reason},
          {"limit", to_string(report.limit)},
          {"advice", report.advice},
          {"devices", devices}};
}

using cli::tree_of;

template <class T>
std::string array_text(std::span<const T> items) {
  Tree array = Tree::array();
  for (const T& item : items) array.push_back(tree_of(item));
  return json_text(array);
}

}  // namespace

std::string to_json(std::span<const Device> devices) { return array_text(devices); }

std::string to_json(std::span<const Report> reports) { return array_text(reports); }

}  // namespace tandem::cli
