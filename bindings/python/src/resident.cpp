#include "resident.hpp"

#include <algorithm>
#include <memory>
#include <tuple>
#include <utility>

#include "call.hpp"
#include "engine.hpp"

namespace tandem::python {
namespace {

using Access = UntypedArray::Access;

/// A view's memory. The loan may end first, and the memory is then still not freed.
struct ViewOwner {
  UntypedArray elements;
  std::shared_ptr<void> loan;
};

/// Flat. It holds the loan.
py::array view_of(const Resident& resident, const py::dtype& dtype, Access access) {
  const std::size_t count = resident.elements.size();
  if (std::cmp_not_equal(dtype.itemsize(), resident.type.size)) {
    throw ArgumentError("An Array's dtype cannot change. Make a new Array.");
  }
  PythonEngine::wait_for_borrowers(
      HostUse::of(resident.elements.address(), count * resident.type.size, access != Access::read));
  ViewOwner owner{resident.elements};
  {
    const WithoutGil released;
    owner.loan = resident.elements.borrow(access, 0, count);
  }
  const void* const data = owner.loan.get();
  py::array flat(dtype, {count}, {}, data, py::cast(std::move(owner)));
  if (access == Access::read) flat.attr("setflags")(/*write=*/false);
  return flat;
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
    base_ = view_of(array_.cast<const Resident&>(), array_.attr("dtype"), access_);
    return view_ = base_.attr("reshape")(array_.attr("shape"));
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

Resident Resident::subspan(std::size_t first, std::size_t count) const {
  Resident part = *this;
  part.elements = elements.subspan(first, count);
  return part;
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
      .def(py::init([](PythonEngine& engine, std::size_t count, const py::dtype& dtype) {
        const HostType type = to_host_type(dtype);
        const WithoutGil released;
        return Resident({engine, count, type.size}, type);
      }))
      .def(py::init([](const Resident& whole, std::size_t first, std::size_t count) {
        return whole.subspan(first, count);
      }))
      .def("_view", &view_of);
}

}  // namespace tandem::python
