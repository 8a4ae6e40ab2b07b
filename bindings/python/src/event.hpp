#pragma once
#include <cstdint>
#include <memory>

#include "backlog.hpp"
#include "boxed.hpp"
#include "tandem/event.hpp"

namespace tandem::python {

/// `tandem.Event`, in a box.
struct PythonEvent {
  Event event;
  std::shared_ptr<Backlog> backlog;
  std::uint64_t number = 0;  ///< In the backlog.
  pybind11::object report;   ///< Set, in place of `event`, for a command that ended in its call.
};

void define_events(pybind11::module_& module);

}  // namespace tandem::python

template <>
class pybind11::detail::type_caster<tandem::python::PythonEvent>
    : public tandem::python::BoxedCaster<tandem::python::PythonEvent> {};
