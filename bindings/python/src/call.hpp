#pragma once
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <exception>
#include <stop_token>
#include <type_traits>
#include <vector>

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
  /// Takes the keywords of `RunOptions`.
  explicit Call(const py::dict& options);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// Lends an Array, or what NumPy can see as an array: in place if it is C-contiguous, and
  /// otherwise through a copy that `finish` writes back. A record must match a kernel's
  /// `parameter`.
  [[nodiscard]] Memory lend(py::handle data, Direction direction, const Type* parameter = nullptr);

  /// Calls `work` with the options and without the GIL. It returns a Report or an untyped::Result.
  template <class Work>
  auto run(Work work) {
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

 private:
  using Clock = std::chrono::steady_clock;

  struct Loan {
    py::array given;
    py::array lent;
    bool written = false;

    [[nodiscard]] bool copied() const { return !lent.is(given); }
  };

  py::array contiguous(const py::array& given, bool written);
  void on_progress(double fraction);
  void finish(const Report& report);

  ActiveCall active_;
  const unsigned long thread_ = PyThread_get_thread_ident();
  RunOptions options_;
  py::object progress_;
  py::object report_;
  Clock::time_point signals_checked_ = Clock::now();
  /// Python's exception, kept from the engine, whose threads could not free it without the GIL.
  std::exception_ptr interruption_;
  std::vector<Loan> loans_;
};

void define_run(py::module_& module);
void define_algorithms(py::module_& module);

}  // namespace tandem::python
