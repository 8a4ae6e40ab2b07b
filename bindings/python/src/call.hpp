#pragma once
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <exception>
#include <functional>
#include <stop_token>
#include <type_traits>
#include <vector>

#include "backlog.hpp"
#include "gil.hpp"
#include "tandem/argument.hpp"
#include "tandem/options.hpp"
#include "tandem/report.hpp"

namespace tandem::python {

namespace py = pybind11;

struct Stop : std::stop_source {};

/// Throws ArgumentError for a dtype that no kernel could read.
[[nodiscard]] HostType to_host_type(const py::dtype& dtype);
[[nodiscard]] py::dtype to_dtype(Scalar scalar);
/// A Python number, or a NumPy scalar or array, as one value.
[[nodiscard]] Value to_value(py::handle number);
[[nodiscard]] py::object to_number(const Value& value);
[[nodiscard]] Reduction to_reduction(std::string_view name);
[[nodiscard]] std::string type_name(py::handle object);

/// One call into the engine. Until it dies, it holds every array that it has lent.
class Call {
 public:
  /// Takes a dict with the keywords of `RunOptions`, or null for none.
  explicit Call(py::handle options);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// Lends an Array, or what NumPy can see as an array: in place if it is C-contiguous, and
  /// otherwise through a copy that `finish` writes back. A record must match a kernel's
  /// `parameter`.
  [[nodiscard]] Memory lend(py::handle data, Direction direction, const Type* parameter = nullptr);

  /// Holds a function that the engine will call.
  void keep(const py::object& function) { functions_.push_back(function); }

  /// Calls `work` with the options and without the GIL. It returns a Report or an untyped::Result.
  /// Signals are checked whenever it tells its progress.
  template <class Work>
  auto run(Work work) {
    signals_checked_ = Clock::now();
    options_.progress = [this](double fraction) { on_progress(fraction); };
    return run_without_gil(work);
  }

  /// The same for one launch. The engine repeats no plan for a launch that tells its progress, so
  /// unless the user asked for that, signals are checked in another way, or for a brief one not.
  template <class Work>
  Report run_launch(bool expects_brief, Work work) {
    if (progress_) return run(work);
    if (expects_brief) return run_without_gil(work);
    return run_without_gil([&](const RunOptions&) { return run_on_another_thread(work); });
  }

  [[nodiscard]] const RunOptions& options() const { return options_; }
  /// Whether an option or an array needs something done on this thread, during or after the work.
  [[nodiscard]] bool must_wait() const;
  /// What a queued command must hold once the call has ended.
  [[nodiscard]] std::vector<Borrowed> borrowed() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Loan {
    py::array given;
    py::array lent;
    bool written = false;

    [[nodiscard]] bool copied() const { return !lent.is(given); }
  };

  template <class Work>
  auto run_without_gil(Work work) {
    try {
      auto result = [&] {
        const WithoutGil released;
        return work(options_);
      }();
      if constexpr (std::is_same_v<decltype(result), Report>) {
        finish(result);
      } else {
        finish(result.report);
      }
      return result;
    } catch (...) {
      if (interruption_) std::rethrow_exception(interruption_);
      throw;
    }
  }

  /// Meanwhile this thread checks for signals, and stops the work if a handler raises.
  Report run_on_another_thread(const std::function<Report(const RunOptions&)>& work);
  py::array contiguous(const py::array& given, bool written);
  void on_progress(double fraction);
  void finish(const Report& report);

  ActiveCall active_;
  RunOptions options_;
  py::object progress_;
  py::object report_;
  Clock::time_point signals_checked_;
  /// Python's exception, kept from the engine, whose threads could not free it without the GIL.
  std::exception_ptr interruption_;
  std::vector<Loan> loans_;
  std::vector<py::object> functions_;
  bool lends_array_as_range_ = false;
};

void define_run(py::module_& module);
void define_algorithms(py::module_& module);

}  // namespace tandem::python
