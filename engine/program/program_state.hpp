#pragma once
#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "device/machine.hpp"
#include "program/build.hpp"

namespace tandem::runtime {

class KernelState;

/// Where one source stands on one device.
struct BuildStatus {
  enum class Stage {
    unbuilt,  ///< Not yet tried, or its device has failed since.
    building,
    built,
    refused,  ///< By the compiler, for good.
  };

  Stage stage = Stage::unbuilt;
  std::shared_ptr<Build> build;
};

/// One source on all of an engine's devices. Thread-safe.
class ProgramState : public std::enable_shared_from_this<ProgramState> {
 public:
  ProgramState(std::shared_ptr<Machine> machine, std::string source,
               std::vector<std::string> options_per_device, OwnBuild own_build = {});
  ~ProgramState();

  [[nodiscard]] Machine& machine() const { return *machine_; }
  [[nodiscard]] const std::shared_ptr<Machine>& shared_machine() const { return machine_; }
  [[nodiscard]] bool is(std::string_view source, const std::vector<std::string>& options) const {
    return source == source_ && options == options_;
  }
  /// By device.
  [[nodiscard]] const std::vector<std::string>& options() const { return options_; }
  [[nodiscard]] bool options_vary() const;
  /// As all of its builds see them.
  [[nodiscard]] analysis::IncludedFiles& included_files() const { return *included_; }
  /// Names the source in the disk cache.
  [[nodiscard]] std::string key() const;

  [[nodiscard]] BuildStatus status(std::size_t device);
  /// The compiler's log, if it refused.
  [[nodiscard]] std::string log(std::size_t device);

  /// Opens the device and builds on it if it is unbuilt: in the background, given a thread.
  void start(std::size_t device);
  /// Returns once the device is not building.
  void wait(std::size_t device);

  /// Counts the builds that have ended, well or badly.
  [[nodiscard]] std::uint64_t version();
  /// Waits a while for `version` to pass `seen`. False if it has not and nothing is building.
  bool wait_for_news(std::uint64_t seen);

  /// Returns once any device has built it, waking sleeping ones only if the others fail.
  /// Throws BuildError or DeviceError.
  void build_somewhere();
  void build_everywhere();

  /// Of the devices that have built it so far.
  [[nodiscard]] std::vector<std::string> kernel_names();
  /// Throws ArgumentError if no device has such a kernel.
  [[nodiscard]] std::shared_ptr<KernelState> kernel(std::string_view name);
  /// Holds the profiles of a routine that uses this program.
  [[nodiscard]] std::shared_ptr<KernelState> routine(const std::string& name);
  /// Stores its kernels' profiles now, and not only when it is destroyed.
  void save_profiles();

 private:
  struct Entry {
    BuildStatus status;
    std::string log;
  };

  void build(std::size_t device);
  [[nodiscard]] BuildStatus& refreshed(std::size_t device);
  [[nodiscard]] bool any(BuildStatus::Stage stage);
  [[noreturn]] void explain_failure();
  [[nodiscard]] std::shared_ptr<KernelState> find_kernel(std::string_view name);

  const std::shared_ptr<Machine> machine_;
  const std::string source_;
  const std::vector<std::string> options_;
  const OwnBuild own_build_;
  const std::shared_ptr<analysis::IncludedFiles> included_;

  std::mutex mutex_;
  std::condition_variable news_;
  std::uint64_t version_ = 0;
  std::vector<Entry> entries_;
  std::map<std::string, std::unique_ptr<KernelState>, std::less<>> kernels_;
  std::map<std::string, std::unique_ptr<KernelState>, std::less<>> routines_;
};

}  // namespace tandem::runtime
