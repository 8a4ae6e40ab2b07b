#pragma once
// What the tests on emulated machines share: a fixture, and jobs that check their own results.
#include <gmock/gmock.h>

#include <cstdint>
#include <functional>
#include <new>
#include <ostream>
#include <span>
#include <string>
#include <string_view>
#include <tandem/tandem.hpp>
#include <vector>

#include "driver/control.hpp"
#include "machines/machines.hpp"

namespace machines {

using emulated::Effect;

/// Page-aligned, so that devices which can work in place do.
template <class T>
struct PageAllocator {
  using value_type = T;
  static constexpr std::align_val_t page{4096};

  T* allocate(std::size_t count) { return static_cast<T*>(operator new(count * sizeof(T), page)); }
  void deallocate(T* values, std::size_t) { operator delete(values, page); }
  bool operator==(const PageAllocator&) const = default;
};
using Values = std::vector<std::uint32_t, PageAllocator<std::uint32_t>>;

inline constexpr std::size_t default_items = 1 << 14;

/// Distinct values that differ for each `seed`.
[[nodiscard]] Values some_values(std::size_t count, std::uint32_t seed = 0);
/// What `job_bump` makes of them.
[[nodiscard]] Values bumped(Values values);
/// Names the first element that differs.
[[nodiscard]] testing::AssertionResult same(std::span<const std::uint32_t> actual,
                                            std::span<const std::uint32_t> expected);
/// Polls until `condition` holds; false if it does not within a time that no load explains.
/// Also for a decision that follows from measured times: the engine cannot tell a stalled host from
/// a slow device, but a wrong rule decides wrongly on every try.
[[nodiscard]] bool eventually(const std::function<bool()>& condition);

/// An engine on the current machine, and jobs.cl. It keeps nothing on disk unless told to.
struct Rig {
  explicit Rig(const tandem::EngineOptions& options = {.disk_cache = false});

  /// Returns once every device has built the kernels, or failed to.
  Rig& wake();
  [[nodiscard]] tandem::RunOptions evenly() const;

  tandem::Engine engine;
  tandem::Program program;
};

/// What the report says of the device with this name.
[[nodiscard]] const tandem::DeviceReport& part_of(const tandem::Report& report,
                                                  std::string_view name);

/// Whether the launch repeated an earlier one's plan, and so was not measured.
[[nodiscard]] bool followed_a_plan(const tandem::Report& report);

// Each job launches on fresh data, fails the test unless the result is exact, and lets errors pass.
using Options = const tandem::RunOptions&;
tandem::Report run_out(Rig& rig, Options options, std::size_t items = default_items);
tandem::Report run_inout(Rig& rig, Options options, std::size_t items = default_items);
tandem::Report run_undeclared(Rig& rig, Options options, std::size_t items = default_items);
tandem::Report run_reduced(Rig& rig, Options options, std::size_t items = default_items);
tandem::Report run_appended(Rig& rig, Options options, std::size_t items = default_items);
/// Three launches, between which the data stays on the devices.
tandem::Report run_arrays(Rig& rig, Options options, std::size_t items = default_items);

struct Job {
  const char* name;
  tandem::Report (*run)(Rig&, Options, std::size_t);
};
inline std::ostream& operator<<(std::ostream& stream, const Job& job) { return stream << job.name; }

inline constexpr Job all_jobs[] = {
    {"out", run_out},         {"inout", run_inout},       {"undeclared", run_undeclared},
    {"reduced", run_reduced}, {"appended", run_appended}, {"arrays", run_arrays}};

/// Ends every fault, and fails the test unless all OpenCL objects are then released.
void expect_no_leaks();

class Emulated : public testing::Test {
 protected:
  void TearDown() override { expect_no_leaks(); }
};

/// The message of the DeviceError that `action` throws, or else a failure of the test.
std::string device_error_of(const std::function<void()>& action);

}  // namespace machines
