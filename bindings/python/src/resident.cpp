#include "resident.hpp"

#include <algorithm>
#include <functional>
#include <memory>
#include <numeric>
#include <tuple>
#include <utility>

#include "call.hpp"
#include "engine.hpp"
#include "routine.hpp"

namespace tandem::python {
namespace {

/// A view's memory. The loan may end first, and the memory is then still not freed.
struct ViewOwner {
  UntypedArray elements;
  std::shared_ptr<void> loan;
};

/// Never null, since NumPy would then allocate an array of its own.
const void* first_byte_of(const UntypedArray& elements) {
  static constexpr std::max_align_t nothing{};
  return elements.size() == 0 ? static_cast<const void*>(&nothing) : elements.address();
}

/// From the lowest of the part's elements to the highest.
UntypedArray span_of(const Resident& whole, const py::array& part) {
  if (part.size() == 0) return whole.elements.subspan(0, 0);
  const HostUse use = bounds_of(part, /*written=*/false);
  const auto start = reinterpret_cast<std::uintptr_t>(whole.elements.address());
  return whole.elements.subspan((use.begin - start) / whole.type.size,
                                (use.end - use.begin) / whole.type.size);
}

/// Whether the object has references other than the caller's one and the running function's
/// variables.
bool is_held_by_more_than_variables(const py::object& object) {
  const py::handle frame(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  if (!frame) return true;
  const py::object locals = frame.attr("f_locals");
  py::ssize_t variables = 0;
  for (const py::handle value : locals.attr("values")()) variables += value.is(object) ? 1 : 0;
  // Until Python 3.13 a function's are a copy, which would keep its values alive.
  const bool is_function = (frame.attr("f_code").attr("co_flags").cast<int>() & CO_OPTIMIZED) != 0;
  if (is_function && py::isinstance<py::dict>(locals)) locals.attr("clear")();
  return object.ref_count() > 1 + variables;
}

/// The context manager that `read`, `write` and `overwrite` return.
class ViewBlock {
 public:
  ViewBlock(py::object array, Access access) : array_(std::move(array)), access_(access) {}

  py::object enter() {
    if (base_) throw ArgumentError("This view is already open. Ask the Array for another.");
    view_ = array_.cast<const Resident&>().view(access_);
    base_ = view_.attr("base");
    return view_;
  }

  void exit(const py::args&) {
    if (!base_) return;
    view_.attr("setflags")(/*write=*/false);
    base_.attr("setflags")(/*write=*/false);
    base_.attr("base").cast<ViewOwner&>().loan.reset();
    // One reference is here. Any that no variable explains may be a memoryview's.
    const bool shared = view_.ref_count() > 1 && is_held_by_more_than_variables(view_);
    Resident::Leftover leftover{.base = py::weakref(py::handle(base_)),
                                .view = py::weakref(py::handle(view_)),
                                .view_was_shared = shared,
                                .writable = access_ != Access::read};
    base_ = view_ = py::object();
    array_.cast<Resident&>().keep_if_in_use(std::move(leftover));
  }

 private:
  py::object array_;
  Access access_;
  py::object base_;
  py::object view_;
};

}  // namespace

bool Resident::Leftover::reaches_memory() const {
  const bool view_lives = !view().is_none();
  const py::object flat = base();
  // Each slice has a reference to the base, as do the view and `flat`.
  return (view_lives && view_was_shared) ||
         (!flat.is_none() && flat.ref_count() > (view_lives ? 2 : 1));
}

py::array view_like(const py::array& layout, const void* data, py::handle owner) {
  return {layout.dtype(), py::array::ShapeContainer(layout.shape(), layout.shape() + layout.ndim()),
          py::array::StridesContainer(layout.strides(), layout.strides() + layout.ndim()), data,
          owner};
}

Resident::Resident(UntypedArray array, const std::vector<py::ssize_t>& shape,
                   const py::dtype& dtype)
    : elements(std::move(array)),
      type(to_host_type(dtype)),
      layout(dtype, shape, first_byte_of(elements), py::cast(ViewOwner{elements})) {}

Resident::Resident(const Resident& whole, py::array part)
    : elements(span_of(whole, part)),
      type(whole.type),
      layout(std::move(part)),
      leftovers_(whole.leftovers_) {}

py::array Resident::view(Access access) const {
  const std::size_t count = elements.size();
  // The gaps between a slice's elements keep their values.
  if (access == Access::overwrite && std::cmp_not_equal(layout.size(), count))
    access = Access::write;
  const HostUse use = bounds_of(layout, access != Access::read);
  ViewOwner owner{elements};
  PythonEngine::wait_for_borrowers(use);
  PythonEngine::wait_for_array(use, [&] { owner.loan = elements.borrow(access, 0, count); });
  // NumPy makes this the base of the view, and of every slice of the view.
  const py::array flat(layout.dtype(), {count}, {}, first_byte_of(elements),
                       py::cast(std::move(owner)));
  if (access == Access::read) flat.attr("setflags")(/*write=*/false);
  return view_like(layout, count == 0 ? flat.data() : layout.data(), flat);
}

void Resident::keep_if_in_use(Leftover leftover) {
  leftovers_->push_back(std::move(leftover));
  forget_unused();
}

void Resident::forget_unused() {
  std::erase_if(*leftovers_, [](const Leftover& leftover) { return !leftover.reaches_memory(); });
}

Memory Resident::lend(Direction direction) {
  Memory memory{.data = elements.address(),
                .bytes = elements.size() * type.size,
                .type = type,
                .direction = direction};
  forget_unused();
  if (std::ranges::none_of(*leftovers_, [&](const Leftover& leftover) {
        return leftover.writable || direction != Direction::in;
      })) {
    memory.array = elements.state();
    return memory;
  }
  const WithoutGil released;
  std::ignore = elements.borrow(Access::write, 0, elements.size());  // Fetches it.
  return memory;
}

void define_arrays(py::module_& module) {
  const py::class_<ViewOwner> owner_class(module, "Loan");
  py::enum_<Access>(module, "Access")
      .value("read", Access::read)
      .value("write", Access::write)
      .value("overwrite", Access::overwrite);
  py::class_<ViewBlock>(module, "ViewBlock")
      .def(py::init<py::object, Access>())
      .def("__enter__", &ViewBlock::enter)
      .def("__exit__", &ViewBlock::exit);
  py::class_<Resident>(module, "Resident")
      .def(py::init(
          [](PythonEngine* engine, const std::vector<py::ssize_t>& shape, const py::dtype& dtype) {
            const std::size_t size = to_host_type(dtype).size;
            const std::size_t count =
                std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies<>());
            const auto allocate = [&] {
              const WithoutGil released;
              return engine ? UntypedArray(*engine, count, size) : UntypedArray(count, size);
            };
            return Resident(allocate(), shape, dtype);
          }))
      .def(py::init<const Resident&, py::array>())
      .def(py::init(
          [](PythonEngine& engine, py::handle buffer, py::ssize_t count, const py::dtype& dtype) {
            return Resident({engine, static_cast<_cl_mem*>(to_opencl_handle(buffer)),
                             static_cast<std::size_t>(count), to_host_type(dtype).size},
                            {count}, dtype);
          }))
      .def_readonly("_layout", &Resident::layout)
      .def("_view", &Resident::view)
      .def(
          "settle", [](const Resident& self) { self.elements.settle(); },
          py::call_guard<WithoutGil>());
}

}  // namespace tandem::python
