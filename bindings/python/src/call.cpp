#include "call.hpp"

#include <algorithm>
#include <bit>
#include <future>
#include <string>

#include "boxed.hpp"
#include "engine.hpp"
#include "fields.hpp"
#include "resident.hpp"
#include "tandem/algorithms.hpp"
#include "tandem/error.hpp"

namespace tandem::python {
namespace {

constexpr std::string_view scalar_codes[] = {"",   "i1", "u1", "i2", "u2", "i4",
                                             "u4", "i8", "u8", "f2", "f4", "f8"};
constexpr int holds_objects = 1;  // NPY_ITEM_HASOBJECT
constexpr int plain_layout = int{py::array::c_style} | py::detail::npy_api::NPY_ARRAY_ALIGNED_;

py::object numpy(const char* name) { return py::module_::import("numpy").attr(name); }

py::array to_ndarray(py::handle data, bool written) {
  if (Py_TYPE(data.ptr()) == py::detail::npy_api::get().PyArray_Type_)
    return py::reinterpret_borrow<py::array>(data);
  const bool is_array = py::isinstance<py::array>(data);
  if (!is_array && PyObject_CheckBuffer(data.ptr()))
    return numpy("asarray")(py::memoryview(data.cast<py::object>()));
  if (is_array || !written) return py::module_::import("tandem.values").attr("as_ndarray")(data);
  throw ArgumentError("A " + type_name(data) +
                      " cannot be an output. Pass a NumPy array or a tandem.Array.");
}

/// In the first of `long`, `ulong` and `double` that holds it.
Value from_python_int(py::handle number) {
  if (py::detail::make_caster<std::int64_t> caster; caster.load(number, /*convert=*/false))
    return detail::pack<std::int64_t>(caster);
  if (py::detail::make_caster<std::uint64_t> caster; caster.load(number, /*convert=*/false))
    return detail::pack<std::uint64_t>(caster);
  if (py::detail::make_caster<double> caster; caster.load(number, /*convert=*/true) &&
                                              number.equal(py::float_(static_cast<double>(caster))))
    return detail::pack<double>(caster);
  throw ArgumentError(
      "OpenCL C cannot hold this integer, which passes 64 bits. Pass it as a float.");
}

bool same_elements(const py::array& a, const py::array& b) {
  return a.data() == b.data() && a.itemsize() == b.itemsize() && a.ndim() == b.ndim() &&
         std::equal(a.shape(), a.shape() + a.ndim(), b.shape()) &&
         std::equal(a.strides(), a.strides() + a.ndim(), b.strides());
}

/// From the array's lowest byte to its highest.
HostUse bounds_of(const py::array& array, bool written) {
  HostUse use = HostUse::of(array.data(), array.size() == 0 ? 0 : array.itemsize(), written);
  for (py::ssize_t d = 0; d < array.ndim() && use.begin != use.end; ++d) {
    const py::ssize_t distance = (array.shape(d) - 1) * array.strides(d);
    (distance < 0 ? use.begin : use.end) += distance;
  }
  return use;
}

}  // namespace

std::string type_name(py::handle object) { return Py_TYPE(object.ptr())->tp_name; }

HostType to_host_type(const py::dtype& dtype) {
  const auto refuse = [&](const std::string& problem) {
    return ArgumentError("The dtype " + std::string(py::str(dtype)) + " " + problem +
                         ". Convert it with astype.");
  };
  const auto size = static_cast<std::size_t>(dtype.itemsize());
  const char kind = dtype.kind();
  const char foreign_order = std::endian::native == std::endian::little ? '>' : '<';
  if (dtype.byteorder() == foreign_order || (kind == 'V' && !dtype.attr("isnative").cast<bool>())) {
    throw refuse("is not in this machine's byte order");
  }
  if (kind == 'V' && size != 0 && !(dtype.flags() & holds_objects)) return {Scalar::none, size};

  const char code[] = {
      kind == 'b'   ? 'u'
      : kind == 'c' ? 'f'
                    : kind,
      static_cast<char>('0' + std::min<std::size_t>(kind == 'c' ? size / 2 : size, 9))};
  const auto* found = std::ranges::find(scalar_codes, std::string_view(code, 2));
  if (found == std::end(scalar_codes)) throw refuse("has no match in OpenCL C");
  return {static_cast<Scalar>(found - scalar_codes), size, kind == 'b'};
}

py::dtype to_dtype(Scalar scalar) {
  // By NumPy's own numbers, which it need not parse.
  using Api = py::detail::npy_api;
  constexpr int half = 23;
  constexpr int numbers[] = {
      Api::NPY_VOID_,  Api::NPY_INT8_,   Api::NPY_UINT8_, Api::NPY_INT16_,  Api::NPY_UINT16_,
      Api::NPY_INT32_, Api::NPY_UINT32_, Api::NPY_INT64_, Api::NPY_UINT64_, half,
      Api::NPY_FLOAT_, Api::NPY_DOUBLE_};
  return py::dtype(numbers[static_cast<int>(scalar)]);
}

Value to_value(py::handle number) {
  if (PyFloat_Check(number.ptr())) return detail::pack(number.cast<double>());
  if (PyLong_Check(number.ptr()) && !PyBool_Check(number.ptr())) return from_python_int(number);
  const auto given = py::isinstance<py::array>(number)
                         ? py::object(to_ndarray(number, /*written=*/false))
                         : py::reinterpret_borrow<py::object>(number);
  const py::array array = py::array::ensure(given, py::array::c_style);
  if (!array) throw ArgumentError("A " + type_name(number) + " is not a value. Pass a number.");
  const auto bytes = static_cast<std::size_t>(array.nbytes());
  return {{static_cast<const char*>(array.data()), bytes},
          {to_host_type(array.dtype()).scalar, bytes}};
}

py::object to_number(const Value& value) {
  // With an owner, the array is a view. Its one element is a copy.
  return py::array(to_dtype(value.type.scalar), py::array::ShapeContainer(), value.bytes.data(),
                   py::none())[py::tuple()];
}

Reduction to_reduction(std::string_view name) {
  constexpr std::string_view names[] = {"sum", "min", "max", "or", "and", "xor"};
  const auto* found = std::ranges::find(names, name);
  if (found != std::end(names)) return static_cast<Reduction>(found - names);
  throw ArgumentError("There is no operation '" + std::string(name) +
                      "'. Choose from 'sum', 'min', 'max', 'or', 'and' and 'xor'.");
}

Call::Call(py::handle options) {
  if (!options) return;
  for (const auto& [key, value] : py::reinterpret_borrow<py::dict>(options)) {
    const auto name = key.cast<std::string_view>();
    const auto set = [&, &value = value]<class T>(T& field) {
      if (!value.is_none()) field = value.cast<T>();
    };
    try {
      if (name == "split") {
        set(options_.split);
      } else if (name == "verify") {
        set(options_.verify);
      } else if (name == "isolate") {
        set(options_.isolate);
      } else if (name == "progress") {
        set(progress_);
      } else if (name == "report") {
        set(report_);
      } else if (name == "stop") {
        if (!value.is_none()) options_.stop = value.cast<const Stop&>().get_token();
      } else {
        throw py::type_error("There is no option '" + std::string(name) +
                             "'. Choose from split, verify, isolate, progress, report and stop.");
      }
    } catch (const py::cast_error&) {
      throw py::type_error("The option '" + std::string(name) + "' cannot be this " +
                           type_name(value) + ". See tandem.RunOptions.");
    }
  }
}

Memory Call::lend(py::handle data, Direction direction, const Type* parameter) {
  if (auto* const resident = find_instance<Resident>(data)) {
    if (parameter && resident->type.scalar == Scalar::none)
      check_record(data.attr("dtype"), *parameter);
    Memory memory = resident->lend(direction);
    lends_array_as_range_ |= !memory.array;
    return memory;
  }
  loans_.reserve(4);
  Memory memory{.direction = direction};
  const bool written = direction != Direction::in;
  const py::array given = to_ndarray(data, written);
  memory.type = to_host_type(given.dtype());
  if (parameter) check_record(given.dtype(), *parameter);
  if (written && !given.writeable()) {
    throw ArgumentError("A read-only array cannot be an output. Pass a copy of it.");
  }
  const py::array lent = contiguous(given, written);
  loans_.push_back({given, lent, written});
  memory.data = static_cast<std::byte*>(const_cast<void*>(lent.data()));
  memory.bytes = static_cast<std::size_t>(lent.nbytes());
  return memory;
}

py::array Call::contiguous(const py::array& given, bool written) {
  const bool plain = (given.flags() & plain_layout) == plain_layout;
  const Loan* twin = nullptr;
  for (const Loan& other : loans_) {
    if (plain && !other.copied()) continue;
    if (same_elements(given, other.given)) {
      twin = &other;
    } else if (written && other.written &&
               numpy("shares_memory")(given, other.given).cast<bool>()) {
      throw ArgumentError(
          "Two outputs overlap, and one of them is strided. Pass a copy for one of them.");
    }
  }
  if (twin) return twin->lent;
  if (plain) return given;
  PythonEngine::wait_for_borrowers(bounds_of(given, written));
  // An output is copied too, since what the kernel does not write must be kept.
  return given.attr("copy")("C");
}

bool Call::must_wait() const {
  return progress_ || report_ || lends_array_as_range_ ||
         std::ranges::any_of(loans_,
                             [](const Loan& loan) { return loan.written && loan.copied(); });
}

std::vector<Borrowed> Call::borrowed() const {
  std::vector<Borrowed> result;
  result.reserve(loans_.size() + functions_.size());
  for (const Loan& loan : loans_) result.push_back({loan.lent, bounds_of(loan.lent, loan.written)});
  for (const py::object& function : functions_) result.push_back({function});
  return result;
}

Report Call::run_on_another_thread(const std::function<Report(const RunOptions&)>& work) {
  std::stop_source stop;
  const std::stop_callback pass_on(options_.stop, [&] { stop.request_stop(); });
  RunOptions how = options_;
  how.stop = stop.get_token();
  // If no thread can be started, `get` does the work.
  std::future<Report> result = std::async([&] { return work(how); });
  try {
    while (result.wait_for(signal_interval) == std::future_status::timeout) check_signals();
  } catch (...) {
    stop.request_stop();
    result.wait();
    throw;
  }
  return result.get();
}

void Call::on_progress(double fraction) {
  cancel_at_exit();
  if (!progress_ && Clock::now() - signals_checked_ < signal_interval) return;
  const WithGil held;
  try {
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (progress_) progress_(fraction);
  } catch (const py::error_already_set&) {
    interruption_ = std::current_exception();
    throw Cancelled("Python raised an exception.");
  }
  signals_checked_ = Clock::now();
}

void Call::finish(const Report& report) {
  for (const Loan& loan : loans_) {
    if (!loan.written || !loan.copied()) continue;
    // The copy may be shared with an input of another dtype.
    loan.given[py::ellipsis()] = loan.lent.attr("view")(loan.given.dtype());
  }
  if (report_) report_(py::cast(report, py::return_value_policy::copy));
}

}  // namespace tandem::python
