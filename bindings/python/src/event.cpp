#include "event.hpp"

#include <utility>

#include "call.hpp"
#include "engine.hpp"
#include "gil.hpp"
#include "tandem/error.hpp"

namespace tandem::python {
namespace {

void wait_for_event(const PythonEvent& self) {
  if (!self.report) self.backlog->wait_for(self.event, self.number, [&] { self.event.wait(); });
}

py::object report_of_event(const PythonEvent& self) {
  if (self.report) return self.report;
  wait_for_event(self);
  return py::cast(self.event.report());
}

/// The engine's threads copy and destroy it without the GIL. So it holds bare references, which
/// its one call gives up, and it lets no Python exception out.
struct EventCallback {
  py::handle function;
  py::handle event;

  void operator()(const Event& /*ended*/) const try {
    const WithGil held;
    const std::shared_ptr<Backlog> backlog = Boxed<PythonEvent>::find(event)->backlog;
    ++backlog->running_callbacks;
    try {
      py::reinterpret_steal<py::object>(function)(py::reinterpret_steal<py::object>(event));
    } catch (py::error_already_set& error) {
      if (backlog->callback_error) {
        error.discard_as_unraisable("a callback of tandem.Event.then");
      } else {
        backlog->callback_error = std::move(error);
      }
    }
    --backlog->running_callbacks;
    ++backlog->finished_callbacks;
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): Python is exiting
  }
};

void call_when_ended(py::handle self, const py::function& function) {
  const PythonEvent* const event = Boxed<PythonEvent>::find(self);
  if (!event) throw py::type_error("then is a method of an Event.");
  if (event->event.ready()) return void(function(self));
  const EventCallback callback{function.inc_ref(), self.inc_ref()};
  ++event->backlog->added_callbacks;
  const WithoutGil released;
  event->event.then(callback);
}

}  // namespace

void define_events(py::module_& module) {
  using Class = Boxed<PythonEvent>;
  Class::define(module, "Event", "tandem._core.Event");
  Class::def("wait", &wait_for_event);
  Class::def("ready", [](const PythonEvent& self) { return self.event.ready(); });
  Class::def("report", &report_of_event);
  Class::def("then", &call_when_ended, py::arg("callback"));
  Class::def("__await__", [](py::handle self) { return from_waiting("awaited")(self); });
}

}  // namespace tandem::python
