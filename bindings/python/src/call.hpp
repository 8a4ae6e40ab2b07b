#pragma once
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <exception>
#include <functional>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <vector>

#include "backlog.hpp"
#include "engine.hpp"
#include "event.hpp"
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
/// The position of `name` among `choices`. Throws ArgumentError, which lists them.
[[nodiscard]] std::size_t choice_of(std::string_view what, std::string_view name,
                                    std::initializer_list<std::string_view> choices);
/// From an array's lowest byte to its highest.
[[nodiscard]] HostUse bounds_of(const py::array& array, bool written);
/// What NumPy can see as an array, without a copy if it is to be `written`; or an Array's layout.
[[nodiscard]] py::array to_ndarray(py::handle data, bool written);

/// One call into the engine. Until it dies, it holds every array that it has lent.
class Call {
 public:
  /// Takes a dict with the keywords of `RunOptions`, or null for none.
  Call(PythonEngine& called, py::handle options);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// Lends an Array, or what NumPy can see as an array: in place if it is C-contiguous, and
  /// otherwise through a copy that `finish` writes back. A record must match a kernel's
  /// `parameter`.
  [[nodiscard]] Memory lend(py::handle data, Direction direction, const Type* parameter = nullptr);
  /// Lends a strided array in place, from its lowest byte to its highest. Empty if those bytes
  /// conflict with an earlier loan's.
  [[nodiscard]] std::optional<Memory> lend_span(py::handle data, Direction direction);

  /// Holds a function that the engine will call.
  void keep(const py::object& function) { functions_.push_back(function); }
  /// Lets the `host` option work on a launch, whose arrays were lent in the order of its arguments.
  void offer_to_host(const Grid& grid, const std::vector<Argument>& arguments);

  /// Notes what the work's duration depends on, besides its size: see `WaitHistory::add`.
  void describe(std::uint64_t kind) { kind_ = 31 * kind_ + kind; }

  /// Calls `work` with the options and without the GIL. It returns a Report or an untyped::Result.
  /// The engine repeats no plan for a launch that tells its progress, so unless the user asked for
  /// that, signals are checked in another way, or for brief work not at all.
  template <class Work>
  auto run(Work work) {
    std::invoke_result_t<Work, const RunOptions&> result;
    const auto keep_result = [&](const RunOptions& how) { result = work(how); };
    run_and_wait(std::cref(keep_result));
    if constexpr (std::is_same_v<decltype(result), Report>) {
      finish(result);
    } else {
      finish(result.report);
    }
    return result;
  }

  /// Calls `enqueue` without the GIL, since it waits if the queue is full or the kernel is not
  /// built. The engine's backlog then holds what the command needs.
  [[nodiscard]] PythonEvent enqueue(const std::function<Event()>& enqueue);

  /// Calls Python from the work that `run` runs, on any thread. An exception ends that work, and
  /// `run` raises it.
  void call_back(const std::function<void()>& function);

  [[nodiscard]] const RunOptions& options() const { return options_; }
  /// Whether an option or an array needs something done on this thread, during or after the work.
  [[nodiscard]] bool must_wait() const;

  PythonEngine& engine;

 private:
  struct Loan {
    py::array given;  ///< For an Array, its layout.
    py::array lent;
    bool written = false;
    py::object array;  ///< The Array, if it is one.

    [[nodiscard]] bool copied() const { return !lent.is(given); }
  };

  static Loan loan_of(py::handle data, Direction direction);
  Memory add_loan(Loan loan, Direction direction);
  py::array contiguous(const Loan& loan);
  void run_and_wait(const std::function<void(const RunOptions&)>& work);
  /// Meanwhile this thread checks for signals, and stops the work if a handler raises.
  void run_on_another_thread(const std::function<void(const RunOptions&)>& work);
  void finish(const Report& report);

  ActiveCall active_;
  RunOptions options_;
  py::object progress_;
  py::object report_;
  py::object host_;
  /// Python's exception, kept from the engine, whose threads could not free it without the GIL.
  std::exception_ptr interruption_;
  std::vector<Loan> loans_;
  std::vector<py::object> functions_;
  bool lends_array_as_range_ = false;
  std::uint64_t kind_ = 0;
  std::uint64_t bytes_ = 0;  ///< Of all the loans.
};

void define_run(py::module_& module);
void define_algorithms(py::module_& module);
void define_reports(py::module_& module);
void define_programs(py::module_& module);

}  // namespace tandem::python
