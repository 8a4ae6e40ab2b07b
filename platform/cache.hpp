#pragma once
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace tandem::platform {

/// A bounded store of byte strings on disk, shared between threads and processes.
/// It never throws: what cannot be read is a miss, and what cannot be written is dropped.
class Cache {
 public:
  /// `TANDEM_CACHE_DIR`, or else the user's cache folder; empty if there is neither.
  [[nodiscard]] static std::filesystem::path default_folder();

  /// Creates nothing until the first `store`. With an empty `folder`, nothing is ever kept.
  explicit Cache(std::filesystem::path folder, std::uint64_t max_bytes = 256U << 20);

  /// A key is any text of any length.
  [[nodiscard]] std::optional<std::string> load(std::string_view key) const;
  void store(std::string_view key, std::string_view value) const;

 private:
  std::filesystem::path folder_;
  std::uint64_t max_bytes_;
};

}  // namespace tandem::platform
