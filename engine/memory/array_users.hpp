#pragma once
#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "memory/byte_set.hpp"

namespace tandem::memory {

/// How the host is about to use some memory.
struct HostAccess {
  Bytes addresses;
  bool reads = false;
  bool writes = false;
};

/// An engine's command queue, as an Array sees it.
class CommandSource {
 public:
  /// Waits for its commands that conflict with the access. Throws if one has failed to produce what
  /// is to be read.
  virtual void wait_for(HostAccess access) = 0;

 protected:
  ~CommandSource() = default;
};

/// Keeps an Array's host views and its commands apart. A view waits for the commands called before
/// it. A command cannot wait for a view, which its own thread may hold, so it is refused.
/// Thread-safe.
class ArrayUsers {
 public:
  /// Records a view, and waits for the commands in its way. If that throws, nothing is recorded.
  void begin_view(HostAccess access);
  void end_view(HostAccess access);
  [[nodiscard]] bool has_views() const { return view_count_ != 0; }
  /// Whether a live view conflicts with a command that uses these bytes.
  [[nodiscard]] bool has_view_of(Bytes addresses, bool writes);

  /// Whether `source` has called `add_source`, and no other engine has.
  [[nodiscard]] bool has_only(const CommandSource* source) const { return only_source_ == source; }
  /// Makes later views wait for `source`, and waits for other engines' commands that conflict.
  void add_source(const std::shared_ptr<CommandSource>& source, HostAccess access);

  /// Stands for the contents as the commands called so far leave them. No two Arrays share one.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  /// A command that writes to the Array has been called.
  void note_write() { version_.store(new_version(), std::memory_order_relaxed); }

 private:
  [[nodiscard]] static std::uint64_t new_version();
  void wait_for_sources(HostAccess access, const CommandSource* except);

  std::mutex mutex_;
  std::vector<HostAccess> views_;
  std::vector<std::weak_ptr<CommandSource>> sources_;
  // These two spare a launch the mutex.
  std::atomic<std::size_t> view_count_ = 0;
  std::atomic<const CommandSource*> only_source_ = nullptr;
  std::atomic<std::uint64_t> version_ = new_version();
};

}  // namespace tandem::memory
