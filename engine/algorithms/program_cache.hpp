#pragma once
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "algorithms/source.hpp"
#include "algorithms/tuning.hpp"
#include "device/machine.hpp"
#include "tandem/engine.hpp"

namespace tandem::algorithms {

/// The programs that one engine's algorithms have used lately, so that a repeated call makes no
/// text. Thread-safe.
class ProgramCache {
 public:
  struct Entry {
    std::string key;
    Program program;
    std::vector<Slot> slots;
  };

  explicit ProgramCache(const runtime::Machine& machine);
  [[nodiscard]] static ProgramCache& of(Engine& engine);

  /// One for each of `Engine::devices()`.
  [[nodiscard]] const std::shared_ptr<const std::vector<Tuning>>& tunings() const {
    return tunings_;
  }

  /// Null if there is none.
  [[nodiscard]] std::shared_ptr<const Entry> find(std::string_view key);
  /// Builds with each device's own options. `key` must stand for all that they and the text depend
  /// on. Throws BuildError.
  [[nodiscard]] std::shared_ptr<const Entry> build(
      Engine& engine, std::string key, const Source& source,
      const std::function<std::string(const Tuning&)>& options);

 private:
  std::shared_ptr<const std::vector<Tuning>> tunings_;
  std::mutex mutex_;
  std::list<std::shared_ptr<const Entry>> recent_;  ///< Most recently used first.
};

}  // namespace tandem::algorithms
