#pragma once
#include <bit>
#include <chrono>
#include <cstdint>
#include <unordered_map>
#include <utility>

#include "gil.hpp"

namespace tandem::python {

/// Tells which waits will be brief. A thread that waits inside the engine is the quickest to learn
/// of the end, but cannot handle signals; one that can must be woken by another thread. So a wait
/// stays inside the engine once the same commands have several times been brief. The GIL guards it.
class WaitHistory {
 public:
  /// Notes a command. Those of one `kind`, with sizes within a factor of two, count as the same.
  void add(std::uint64_t kind, std::uint64_t size) {
    constexpr std::uint64_t odd_mixer = 0x9E3779B97F4A7C15;
    const std::uint64_t key = (kind * 128 + std::bit_width(size) + 1) * odd_mixer;
    commands_ += key ^ key >> 32;
  }

  /// Calls and times `wait(expects_brief)`, which waits for the commands noted since the last one,
  /// less the newest `left_running`.
  template <class Wait>
  void time(Wait wait, std::uint64_t left_running = 0) {
    const std::uint64_t commands = std::exchange(commands_, 0);
    if (brief_waits_.size() > max_entries) brief_waits_.clear();
    const std::uint64_t key = commands + left_running;
    const auto start = std::chrono::steady_clock::now();
    try {
      wait(commands != 0 && brief_waits_[key] >= waits_to_trust);
    } catch (...) {
      commands_ += commands;  // They may still be running.
      throw;
    }
    std::uint64_t& count = brief_waits_[key];
    count = std::chrono::steady_clock::now() - start < signal_interval ? count + 1 : 0;
  }

 private:
  static constexpr std::uint64_t waits_to_trust = 4;
  static constexpr std::size_t max_entries = 4096;

  std::uint64_t commands_ = 0;  ///< The sum of their hashes.
  /// For each such sum, how many waits in a row were brief.
  std::unordered_map<std::uint64_t, std::uint64_t> brief_waits_;
};

}  // namespace tandem::python
