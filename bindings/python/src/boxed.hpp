#pragma once
// A pybind11 class takes over a thousand instructions to make and free an object, and a pybind11
// function hundreds to be called. What every launch makes or calls uses Python's own API instead.
#include <pybind11/pybind11.h>

#include <exception>
#include <memory>
#include <span>
#include <utility>

namespace tandem::python {

/// A Python object that holds a `T`. Only C++ can make one.
template <class T>
struct Boxed {
  static void define(pybind11::module_& module, const char* name, const char* full_name) {
    PyType_Slot slots[] = {{Py_tp_dealloc, reinterpret_cast<void*>(&destroy)}, {}};
    PyType_Spec spec{full_name, sizeof(Boxed), 0,
                     Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
    if (!type) throw pybind11::error_already_set();
    module.attr(name) = reinterpret_cast<PyObject*>(type);
  }

  /// As `class_::def`.
  template <class Method, class... Extra>
  static void def(const char* name, Method method, const Extra&... extra) {
    const pybind11::handle owner(reinterpret_cast<PyObject*>(type));
    owner.attr(name) =
        pybind11::cpp_function(method, pybind11::name(name), pybind11::is_method(owner), extra...);
  }

  /// As `class_::def_property_readonly`.
  template <class Getter>
  static void def_property(const char* name, Getter getter) {
    const pybind11::handle property(reinterpret_cast<PyObject*>(&PyProperty_Type));
    pybind11::handle(reinterpret_cast<PyObject*>(type)).attr(name) =
        property(pybind11::cpp_function(getter));
  }

  [[nodiscard]] static pybind11::object make(T value) {
    Boxed* const box = PyObject_New(Boxed, type);
    if (!box) throw pybind11::error_already_set();
    std::construct_at(&box->value, std::move(value));
    return pybind11::reinterpret_steal<pybind11::object>(&box->head);
  }

  /// Null if the object is of another type.
  [[nodiscard]] static T* find(pybind11::handle object) {
    return Py_TYPE(object.ptr()) == type ? &reinterpret_cast<Boxed*>(object.ptr())->value : nullptr;
  }

  static void destroy(PyObject* object) {
    std::destroy_at(find(object));
    PyObject_Free(object);
    Py_DECREF(type);
  }

  static inline PyTypeObject* type = nullptr;

  PyObject head;
  T value;
};

/// Lets pybind11's functions take and return a `T`, as the base of its `type_caster`.
template <class T>
class BoxedCaster {
 public:
  static constexpr auto name = pybind11::detail::const_name("object");
  template <class>
  using cast_op_type = T&;

  bool load(pybind11::handle object, bool /*convert*/) {
    value_ = Boxed<T>::find(object);
    return value_ != nullptr;
  }
  static pybind11::handle cast(T value, pybind11::return_value_policy, pybind11::handle) {
    return Boxed<T>::make(std::move(value)).release();
  }
  explicit operator T&() const { return *value_; }

 private:
  T* value_ = nullptr;
};

/// The `T` in an object of a pybind11 class, or null. Unlike a cast, it looks the class up once.
template <class T>
[[nodiscard]] T* find_instance(pybind11::handle object) {
  static const auto* const info = pybind11::detail::get_type_info(typeid(T));
  pybind11::detail::type_caster_generic caster(info);
  return PyObject_TypeCheck(object.ptr(), info->type) && caster.load(object, /*convert=*/false)
             ? static_cast<T*>(caster.value)
             : nullptr;
}

using Objects = std::span<PyObject* const>;

/// Takes `self`, the positional arguments, and a dict of the keywords, which is null without any.
using FastFunction = pybind11::object(pybind11::handle, Objects, pybind11::handle);

template <FastFunction function>
PyObject* call_fast(PyObject* self, PyObject* const* arguments, Py_ssize_t count, PyObject* names) {
  try {
    const pybind11::object keywords = names ? pybind11::dict() : pybind11::object();
    for (Py_ssize_t i = 0; names && i < PyTuple_GET_SIZE(names); ++i)
      keywords[PyTuple_GET_ITEM(names, i)] = arguments[count + i];
    return function(self, {arguments, static_cast<std::size_t>(count)}, keywords).release().ptr();
  } catch (const std::exception&) {
    // pybind11 translates only what its own functions throw.
    const pybind11::cpp_function raise(
        [error = std::current_exception()] { std::rethrow_exception(error); });
    return PyObject_CallNoArgs(raise.ptr());
  }
}

/// Adds `function` to a module, or as a method to a class. `text` begins with its signature.
template <FastFunction function>
void define_fast(pybind11::handle owner, const char* name, const char* text) {
  static PyMethodDef definition{
      name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(&call_fast<function>)),
      METH_FASTCALL | METH_KEYWORDS, text};
  const auto made = pybind11::reinterpret_steal<pybind11::object>(
      PyType_Check(owner.ptr())
          ? PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(owner.ptr()), &definition)
          : PyCFunction_New(&definition, owner.ptr()));
  if (!made) throw pybind11::error_already_set();
  owner.attr(name) = made;
}

}  // namespace tandem::python
