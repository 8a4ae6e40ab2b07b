#pragma once
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "memory/merge.hpp"
#include "program/program_state.hpp"
#include "program/signature.hpp"
#include "schedule/profile.hpp"

namespace tandem::runtime {

class InferenceCache;
class PlanCache;

/// What has been learned about a kernel in one form of launch.
struct ProfileEntry {
  explicit ProfileEntry(std::span<const schedule::Hardware> devices)
      : profile({devices.begin(), devices.end()}) {}

  std::mutex mutex;
  schedule::Profile profile;  ///< Guarded by `mutex`.
  bool unsaved = false;       ///< Guarded by `mutex`.
  memory::ConflictHistory conflicts;
  /// Launches for which to upload outputs, because the kernel lately left some of one unwritten.
  std::atomic<int> unmarked_launches = 0;
};

/// One kernel, or routine, on all of an engine's devices. Its program owns it. Thread-safe.
class KernelState {
 public:
  KernelState(ProgramState& program, std::string name, std::vector<Parameter> parameters);
  /// Stores the profiles.
  ~KernelState();

  [[nodiscard]] ProgramState& program() const { return program_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }

  /// Of the devices that have built it so far; those that can be split come first.
  [[nodiscard]] std::shared_ptr<const std::vector<Signature>> signatures();

  /// `form` is a hash of everything but sizes and scalars that shapes a launch's cost.
  [[nodiscard]] ProfileEntry& profile_entry(std::uint64_t form, bool with_host);
  /// Stores those that have changed.
  void save_profiles();

  /// Null until its first launch. The engine's command queue guards it.
  [[nodiscard]] std::shared_ptr<PlanCache>& plans() { return plans_; }

  /// See `inference_cache`, which makes it.
  std::shared_ptr<InferenceCache> inferences;
  std::once_flag has_inferences;

 private:
  [[nodiscard]] std::string profile_key(std::uint64_t form) const;

  ProgramState& program_;
  const std::string name_;
  const std::vector<Parameter> parameters_;

  std::shared_ptr<PlanCache> plans_;

  std::mutex mutex_;
  std::uint64_t signatures_version_ = 0;
  std::shared_ptr<const std::vector<Signature>> signatures_;
  std::map<std::uint64_t, ProfileEntry> profile_entry_;
};

}  // namespace tandem::runtime
