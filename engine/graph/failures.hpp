#pragma once
#include <cstdint>
#include <exception>
#include <limits>
#include <memory>
#include <vector>

#include "memory/byte_set.hpp"

namespace tandem::graph {

/// The error of one command. The commands that fail for lack of its results share it.
struct Failure {
  std::exception_ptr error;
  /// Commands are numbered in the order of their calls. Those from this number on were called after
  /// the program had seen the error, so they take whatever it has left in memory.
  std::uint64_t seen_before = std::numeric_limits<std::uint64_t>::max();

  [[nodiscard]] bool seen() const {
    return seen_before != std::numeric_limits<std::uint64_t>::max();
  }
};

/// The bytes that failed commands should have written, and that nothing has rewritten since. Not
/// thread-safe.
class SpoiltBytes {
 public:
  [[nodiscard]] bool empty() const { return entries_.empty(); }

  /// `owner` keeps the memory alive, so that no other array can come to have its addresses.
  void add(const std::shared_ptr<Failure>& failure, memory::Bytes addresses,
           std::shared_ptr<const void> owner);
  /// Every one of these bytes has been written again.
  void remove(memory::Bytes addresses);
  /// The failure that keeps the command of this number from reading these bytes, or null.
  [[nodiscard]] std::shared_ptr<Failure> find(memory::Bytes addresses, std::uint64_t command) const;
  /// No command is pending, so the failures that have been seen can stop no more. Returns the
  /// owners that it has let go.
  [[nodiscard]] std::vector<std::shared_ptr<const void>> forget_seen();

 private:
  struct Entry {
    std::shared_ptr<Failure> failure;
    memory::ByteSet addresses;
    std::shared_ptr<const void> owner;
  };

  std::vector<Entry> entries_;
};

}  // namespace tandem::graph
