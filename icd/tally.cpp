#include "icd/tally.hpp"

#include <nlohmann/json.hpp>
#include <utility>

namespace tandem::icd {

Tally::Tally(const std::vector<Device>& devices) {
  for (const Device& device : devices) devices_.push_back({device.id, device.name});
}

void Tally::add(const Report& report) {
  const std::lock_guard lock(mutex_);
  has_news_ = true;
  std::uint64_t items = 0;
  unsigned workers = 0;
  for (std::size_t d = 0; d < devices_.size(); ++d) {
    const DeviceReport& part = report.devices[d];
    devices_[d].items += part.items;
    devices_[d].bytes_in += part.bytes_in;
    devices_[d].bytes_out += part.bytes_out;
    if (!part.error.empty()) devices_[d].error = part.error;
    items += part.items;
    workers += part.items != 0;
  }
  if (items == 0) return;  // It was a copy.

  KernelTotals& kernel = kernels_[report.kernel];
  ++kernel.launches;
  kernel.shared_launches += workers > 1;
  kernel.items.resize(devices_.size());
  for (std::size_t d = 0; d < devices_.size(); ++d) kernel.items[d] += report.devices[d].items;
  if (items < kernel.most_items) return;
  kernel.most_items = items;
  kernel.reason = report.reason;
  kernel.advice = report.advice;
}

std::optional<std::string> Tally::take_news() {
  using Json = nlohmann::ordered_json;
  const std::lock_guard lock(mutex_);
  if (!std::exchange(has_news_, false)) return std::nullopt;
  Json all{{"devices", Json::array()}, {"kernels", Json::array()}};
  for (const DeviceReport& device : devices_) {
    all["devices"].push_back({{"id", device.id},
                              {"name", device.name},
                              {"items", device.items},
                              {"bytes_in", device.bytes_in},
                              {"bytes_out", device.bytes_out},
                              {"error", device.error}});
  }
  for (const auto& [name, kernel] : kernels_) {
    Json shares = Json::array();
    for (std::size_t d = 0; d < devices_.size(); ++d)
      shares.push_back({{"id", devices_[d].id}, {"items", kernel.items[d]}});
    all["kernels"].push_back({{"name", name},
                              {"launches", kernel.launches},
                              {"shared_launches", kernel.shared_launches},
                              {"reason", kernel.reason},
                              {"advice", kernel.advice},
                              {"devices", std::move(shares)}});
  }
  return all.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace tandem::icd
