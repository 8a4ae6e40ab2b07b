#pragma once
#include <filesystem>
#include <memory>
#include <mutex>
#include <vector>

#include "icd/tally.hpp"
#include "queue/engine_state.hpp"

namespace tandem::icd {

/// Writes what should outlast the process: the kernels' profiles, and the report for `tandem exec`.
/// A program may release nothing, or be killed, so this happens at its exit and at intervals.
/// Thread-safe, and never destroyed.
class Records {
 public:
  explicit Records(runtime::EngineState& engine);

  void add(const std::shared_ptr<runtime::ProgramState>& program);
  /// Whether a member is building a program that has been added.
  [[nodiscard]] bool is_building();
  void save();

 private:
  [[nodiscard]] std::vector<std::shared_ptr<runtime::ProgramState>> live_programs();
  void before_exit(bool other_threads_run);
  /// Needs `saving_` held.
  void write();

  runtime::EngineState& engine_;
  std::filesystem::path report_file_;  ///< Empty if no report is wanted.
  Tally tally_;
  std::mutex saving_;
  bool exiting_ = false;  ///< Guarded by `saving_`.
  std::once_flag timer_started_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<runtime::ProgramState>> programs_;
};

}  // namespace tandem::icd
