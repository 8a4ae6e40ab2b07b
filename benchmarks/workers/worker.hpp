#pragma once
// A worker does jobs in one way, as the runner asks. The protocol is in benchmarks/README.md.
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace bench {

/// Every job has these three arrays, of one type. One that it does not use has a single element.
enum Slot : std::uint8_t { slot_a, slot_b, slot_out };
inline constexpr std::array<Slot, 3> every_slot{slot_a, slot_b, slot_out};

struct Task {
  std::string job;
  std::string type;   ///< "f32", "f64", "i32" or "i64".
  std::string place;  ///< "host", "pinned" or "resident".
  std::array<std::size_t, 3> counts{};
  std::array<std::vector<std::byte>, 3> bytes;

  template <class T>
  [[nodiscard]] std::span<T> array(Slot slot) {
    return {reinterpret_cast<T*>(bytes[slot].data()), counts[slot]};
  }
  /// Of a plate or a matrix.
  [[nodiscard]] std::size_t width() const;

  /// Calls `use` with a value of the elements' type.
  auto with_type(const auto& use) const {
    if (type == "f32") return use(float{});
    if (type == "f64") return use(double{});
    return type == "i32" ? use(std::int32_t{}) : use(std::int64_t{});
  }
};

/// Does a job once, and gives its number if it has one, or else 0.
using Call = std::function<double()>;

/// A task, with everything built and allocated. Only `call` is timed.
struct Work {
  Call call;
  std::function<void()> before = [] {};       ///< Restores what a sort has sorted.
  std::function<void()> push_output = [] {};  ///< From the task to wherever the calls write it.
  std::function<void()> pull_output = [] {};
};

/// Gives nothing if this worker lacks the job. The task outlives the work.
using Prepare = std::function<std::optional<Work>(Task&)>;

/// Answers the runner until it closes standard input.
void serve(const Prepare& prepare);

/// The sample kernel that a job launches, whose arguments are the arrays that the job uses.
struct SampleKernel {
  std::string_view source;
  const char* name;
};
std::optional<SampleKernel> kernel_of(const Task& task);

/// A call for a job that has no number.
inline Call with_no_number(std::function<void()> work) {
  return [work = std::move(work)] {
    work();
    return 0.0;
  };
}

/// The number of `collect`, whose result is in no array of the task.
double size_plus_last(const auto& kept) {
  return static_cast<double>(kept.size()) + static_cast<double>(kept.back());
}

Prepare tandem_worker();
Prepare opencl_worker();
Prepare boost_worker();
Prepare clblast_worker();
Prepare vexcl_worker();
Prepare openmp_worker();
Prepare openmp_fast_math_worker();

}  // namespace bench
