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

std::size_t choice_of(std::string_view what, std::string_view name,
                      std::initializer_list<std::string_view> choices) {
  const auto* found = std::ranges::find(choices, name);
  if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  std::string message =
      "There is no " + std::string(what) + " '" + std::string(name) + "'. Choose from";
  for (const std::string_view choice : choices) message += " '" + std::string(choice) + "',";
  message.back() = '.';
  throw ArgumentError(message);
}

Reduction to_reduction(std::string_view name) {
  return static_cast<Reduction>(
      choice_of("operation", name, {"sum", "min", "max", "or", "and", "xor"}));
}

HostUse bounds_of(const py::array& array, bool written) {
  HostUse use = HostUse::of(array.data(), array.size() == 0 ? 0 : array.itemsize(), written);
  for (py::ssize_t d = 0; d < array.ndim() && use.begin != use.end; ++d) {
    const py::ssize_t distance = (array.shape(d) - 1) * array.strides(d);
    (distance < 0 ? use.begin : use.end) += distance;
  }
  return use;
}

py::array to_ndarray(py::handle data, bool written) {
  if (Py_TYPE(data.ptr()) == py::detail::npy_api::get().PyArray_Type_)
    return py::reinterpret_borrow<py::array>(data);
  if (const auto* const resident = find_instance<Resident>(data)) return resident->layout;
  const bool is_array = py::isinstance<py::array>(data);
  if (!is_array && PyObject_CheckBuffer(data.ptr()))
    return numpy("asarray")(py::memoryview(data.cast<py::object>()));
  if (!is_array && written && py::hasattr(data, "__dlpack__")) return numpy("from_dlpack")(data);
  if (is_array || !written) return py::module_::import("tandem.values").attr("as_ndarray")(data);
  throw ArgumentError("A " + type_name(data) +
                      " cannot be an output. Pass a NumPy array or a tandem.Array.");
}

Call::Call(PythonEngine& called, py::handle options) : engine(called) {
  if (!options) return;
  for (const auto& [key, value] : py::reinterpret_borrow<py::dict>(options)) {
    const auto name = key.cast<std::string_view>();
    const auto set = [&, &value = value]<class T>(T& field) {
      if (!value.is_none()) field = value.cast<T>();
    };
    try {
      if (name == "split") {
        set(options_.split);
      } else if (name == "device") {
        set(options_.device);
      } else if (name == "host") {
        set(host_);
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
        throw py::type_error(
            "There is no option '" + std::string(name) +
            "'. Choose from split, device, verify, isolate, progress, report, stop and host.");
      }
    } catch (const py::cast_error&) {
      throw py::type_error("The option '" + std::string(name) + "' cannot be this " +
                           type_name(value) + ". See tandem.RunOptions.");
    }
  }
}

Call::Loan Call::loan_of(py::handle data, Direction direction) {
  const bool written = direction != Direction::in;
  py::array given = to_ndarray(data, written);
  const bool is_resident = !given.is(data) && find_instance<Resident>(data);
  if (written && !is_resident && !given.writeable()) {
    throw ArgumentError("A read-only array cannot be an output. Pass a copy of it.");
  }
  return {given, given, written,
          is_resident ? py::reinterpret_borrow<py::object>(data) : py::object()};
}

Memory Call::lend(py::handle data, Direction direction, const Type* parameter) {
  Loan loan = loan_of(data, direction);
  if (parameter) check_record(loan.given.dtype(), *parameter);
  loan.lent = contiguous(loan);
  return add_loan(std::move(loan), direction);
}

std::optional<Memory> Call::lend_span(py::handle data, Direction direction) {
  Loan loan = loan_of(data, direction);
  const HostUse use = bounds_of(loan.given, loan.written);
  const auto conflicts = [&](const Loan& other) {
    return use.conflicts_with(bounds_of(other.given, other.written));
  };
  if (std::ranges::any_of(loans_, conflicts)) return std::nullopt;
  return add_loan(std::move(loan), direction);
}

Memory Call::add_loan(Loan loan, Direction direction) {
  Memory memory;
  if (loan.array && !loan.copied()) {
    memory = find_instance<Resident>(loan.array)->lend(direction);
    lends_array_as_range_ |= !memory.array;
  } else {
    const HostUse use = bounds_of(loan.lent, loan.written);
    memory.data = static_cast<std::byte*>(const_cast<void*>(loan.lent.data()));
    memory.bytes = use.end - use.begin;
    memory.type = to_host_type(loan.given.dtype());
    memory.direction = direction;
  }
  bytes_ += memory.bytes;
  loans_.reserve(4);
  loans_.push_back(std::move(loan));
  return memory;
}

py::array Call::contiguous(const Loan& loan) {
  const py::array& given = loan.given;
  const bool plain = (given.flags() & plain_layout) == plain_layout;
  const Loan* twin = nullptr;
  for (const Loan& other : loans_) {
    if (plain && !other.copied()) continue;
    if (same_elements(given, other.given) && other.copied()) {
      twin = &other;
    } else if (loan.written && other.written &&
               numpy("shares_memory")(given, other.given).cast<bool>()) {
      throw ArgumentError(
          "Two outputs overlap, and one of them is strided. Pass a copy for one of them.");
    }
  }
  if (twin) return twin->lent;
  if (plain) return given;
  // An output is copied too, since what the kernel does not write must be kept.
  if (loan.array) return find_instance<Resident>(loan.array)->view(Access::read).attr("copy")("C");
  PythonEngine::wait_for_borrowers(bounds_of(given, loan.written));
  return given.attr("copy")("C");
}

void Call::offer_to_host(const Grid& grid, const std::vector<Argument>& arguments) {
  if (!host_) return;
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (std::holds_alternative<Memory>(arguments[i])) positions.push_back(i);
  }
  options_.host = [this, positions, dimensions = grid.size().dimensions](const HostPiece& piece) {
    call_back([&] {
      py::list slices;
      for (unsigned d = dimensions; d-- > 0;)
        slices.append(py::slice(py::int_(piece.begin[d]), py::int_(piece.end[d]), py::none()));
      py::list arrays;
      for (std::size_t k = 0; k < positions.size(); ++k) {
        const py::array view =
            view_like(loans_[k].lent, piece.arrays[positions[k]], loans_[k].lent);
        if (!loans_[k].written) view.attr("setflags")(/*write=*/false);
        arrays.append(view);
      }
      host_(py::tuple(slices), *arrays);
    });
  };
}

bool Call::must_wait() const {
  return progress_ || report_ || host_ || lends_array_as_range_ ||
         std::ranges::any_of(loans_,
                             [](const Loan& loan) { return loan.written && loan.copied(); });
}

PythonEvent Call::enqueue(const std::function<Event()>& enqueue) {
  std::vector<Borrowed> borrowed;
  std::vector<HostUse> array_uses;
  for (const Loan& loan : loans_) {
    const HostUse use = bounds_of(loan.lent, loan.written);
    if (loan.array && !loan.copied()) {
      array_uses.reserve(loans_.size());
      array_uses.push_back(use);
    } else {
      borrowed.reserve(loans_.size());
      borrowed.push_back({loan.lent, use});
    }
  }
  for (const py::object& function : functions_) borrowed.push_back({function});
  PythonEvent result{.backlog = engine.backlog};
  {
    const WithoutGil released;
    result.event = enqueue();
  }
  engine.backlog->waits.add(kind_, bytes_);
  result.number = engine.backlog->add(result.event, std::move(borrowed), std::move(array_uses));
  return result;
}

void Call::run_and_wait(const std::function<void(const RunOptions&)>& work) {
  if (host_ && !options_.host) {
    throw ArgumentError(
        "The option 'host' stands in for a kernel of your own. Algorithms take none.");
  }
  if (progress_) {
    options_.progress = [this](double fraction) {
      call_back([&] {
        if (PyErr_CheckSignals() != 0) throw py::error_already_set();
        progress_(fraction);
      });
    };
  }
  engine.backlog->waits.add(kind_, bytes_);
  try {
    engine.backlog->waits.time([&](bool expects_brief) {
      const WithoutGil released;
      progress_ || expects_brief ? work(options_) : run_on_another_thread(work);
    });
  } catch (const Error&) {
    if (interruption_) std::rethrow_exception(interruption_);
    throw;
  }
  engine.backlog->release_ended();
}

void Call::run_on_another_thread(const std::function<void(const RunOptions&)>& work) {
  std::stop_source stop;
  const std::stop_callback pass_on(options_.stop, [&] { stop.request_stop(); });
  RunOptions how = options_;
  how.stop = stop.get_token();
  // If no thread can be started, `get` does the work.
  std::future<void> result = std::async([&] { work(how); });
  try {
    while (result.wait_for(signal_interval) == std::future_status::timeout) check_signals();
  } catch (...) {
    stop.request_stop();
    result.wait();
    throw;
  }
  result.get();
}

void Call::call_back(const std::function<void()>& function) {
  const WithGil held;
  try {
    function();
  } catch (const py::error_already_set&) {
    if (!interruption_) interruption_ = std::current_exception();
    throw Cancelled("Python raised an exception.");
  }
}

void Call::finish(const Report& report) {
  for (const Loan& loan : loans_) {
    if (!loan.written || !loan.copied()) continue;
    const py::array target =
        loan.array ? find_instance<Resident>(loan.array)->view(Access::write) : loan.given;
    // The copy may be shared with an input of another dtype.
    target[py::ellipsis()] = loan.lent.attr("view")(target.dtype());
  }
  if (report_) report_(py::cast(report, py::return_value_policy::copy));
}

}  // namespace tandem::python
