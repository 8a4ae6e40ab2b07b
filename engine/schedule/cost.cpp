#include "schedule/cost.hpp"

namespace tandem::schedule {
namespace {

constexpr double conclusive_seconds = 2.5 * recompile_seconds;

double seconds_per_byte(const Estimate& link, const Candidate& device) {
  if (link.known()) return link.value();
  return device.depth > 1 ? usual_seconds_per_byte : usual_seconds_per_byte / 3;  // Or only memory.
}

}  // namespace

Tally& Tally::operator+=(const Tally& other) {
  pieces += other.pieces;
  kernel_seconds += other.kernel_seconds;
  upload_seconds += other.upload_seconds;
  download_seconds += other.download_seconds;
  fixed_seconds += other.fixed_seconds;
  items += other.items;
  bytes_in += other.bytes_in;
  bytes_out += other.bytes_out;
  fixed_bytes += other.fixed_bytes;
  return *this;
}

void Cost::learn(const Tally& warm, const Tally& cold) {
  const auto update = [&](Estimate& estimate, double Tally::*seconds, double Tally::*amount) {
    const bool is_warm = warm.*seconds > 0 && warm.*amount > 0;
    const Tally& tally = is_warm ? warm : cold;
    if (tally.*seconds <= 0 || tally.*amount <= 0) return;
    if (evidence == 0) estimate = {};
    if (is_warm)
      estimate.add(tally.*seconds / tally.*amount);
    else
      estimate.add_bound(tally.*seconds / tally.*amount);
  };
  update(kernel, &Tally::kernel_seconds, &Tally::items);
  update(upload, &Tally::upload_seconds, &Tally::bytes_in);
  update(download, &Tally::download_seconds, &Tally::bytes_out);
  update(fixed, &Tally::fixed_seconds, &Tally::fixed_bytes);

  evidence =
      warm.kernel_seconds > conclusive_seconds
          ? enough_evidence
          : std::min(evidence + 2 * warm.pieces + std::min(cold.pieces, 1U), enough_evidence);
  inherited = false;
}

void Cost::assume(double kernel_seconds_per_item) {
  if (kernel.samples() == 0)
    kernel = Estimate(std::max(kernel.value(), kernel_seconds_per_item), 0);
  evidence = std::min(evidence + 1, enough_evidence);
  inherited = false;
}

void Cost::doubt(double factor) {
  kernel = Estimate(kernel.value() * factor, 0);
  evidence = 0;
  inherited = false;
}

Pace::Pace(const Cost& cost, double latency_seconds, const Candidate& device, double items_per_unit)
    : latency(latency_seconds),
      kernel(cost.kernel.value() * items_per_unit),
      upload(seconds_per_byte(cost.upload, device) * device.bytes_in_per_unit),
      download(seconds_per_byte(cost.download, device) * device.bytes_out_per_unit),
      fixed_alone(seconds_per_byte(cost.fixed, device) * device.fixed_bytes_alone),
      fixed_shared(seconds_per_byte(cost.fixed, device) * device.fixed_bytes_shared),
      fill(std::max(1.0, static_cast<double>(device.fill_units))),
      pipelined(device.depth > 1),
      known(cost.kernel.known()) {}

double Pace::stream_seconds(double units) const {
  // A pipeline runs partly empty for about a short piece at each end.
  return std::min(piece_seconds(units), added_seconds(units) + 5 * piece_overhead_seconds);
}

}  // namespace tandem::schedule
