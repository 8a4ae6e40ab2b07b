#pragma once
// One piece of a launch on one rank's engine.
#include <future>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cluster/call.hpp"
#include "cluster/protocol.hpp"

namespace tandem::cluster {

/// Host memory that stands for some bytes of an operand.
struct Window {
  std::byte* data = nullptr;
  memory::Bytes extent;
  std::shared_ptr<void> owner;  ///< Null if the memory is the caller's.

  /// Uninitialised, and aligned as the extent would be in an array of whole pages.
  [[nodiscard]] static Window allocate(memory::Bytes extent);
  [[nodiscard]] std::span<std::byte> at(memory::Bytes bytes) const {
    return {data + (bytes.begin - extent.begin), bytes.size()};
  }
  [[nodiscard]] std::span<std::byte> all() const { return at(extent); }
};

/// By operand.
using Windows = std::vector<Window>;

[[nodiscard]] memory::Bytes hull_of(const ByteRanges& ranges);

// The streams of protocol.hpp.
[[nodiscard]] Spans whole_stream(const Operands& operands, const Windows& windows,
                                 bool only_written);
[[nodiscard]] Spans sliced_stream(const Operands& operands, const Windows& windows,
                                  const std::vector<ByteRanges>& slices, bool only_written);

/// Starts a part of the grid, on the windows and on this rank's side of distributed arrays.
[[nodiscard]] std::future<Report> submit_part(const Call& call, const Operands& operands,
                                              const Grid& part, const Windows& windows);

[[nodiscard]] bool is_ready(const std::future<Report>& run);
/// Adds what the rank's engine says of the piece.
void note_report(Reply& reply, const Report& report);

}  // namespace tandem::cluster
