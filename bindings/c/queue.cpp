// Commands that are not waited for, and their events.
#include <memory>

#include "bindings/c/boundary.hpp"

using namespace tandem;
using namespace tandem::c;

namespace {

/// The handle is made first, so that a call that fails has enqueued nothing.
template <class Enqueue>
tandem_status with_event(tandem_event** event, Enqueue enqueue) noexcept {
  return guarded([&] {
    if (!event) return void(enqueue());
    auto handle = std::make_unique<tandem_event>();
    *handle = {enqueue()};
    *event = handle.release();
  });
}

}  // namespace

tandem_status tandem_enqueue(tandem_engine* engine, const tandem_run_options* options,
                             const tandem_kernel* kernel, const tandem_grid* grid,
                             const tandem_argument* arguments, size_t argument_count,
                             tandem_event** event) {
  return with_event(event, [&] {
    if (options && options->report) {
      throw ArgumentError(
          "A queued launch has no report yet. Leave 'report' null, and call tandem_event_report.");
    }
    return required(engine, "engine")
        .enqueue_list(required(kernel, "kernel"), to_options(options),
                      to_grid(required(grid, "grid")), to_arguments(arguments, argument_count));
  });
}

tandem_status tandem_enqueue_copy(tandem_engine* engine, tandem_data source, tandem_data target,
                                  tandem_event** event) {
  return with_event(event, [&] {
    return required(engine, "engine")
        .enqueue_copy(to_memory(source, Direction::in), to_memory(target, Direction::out));
  });
}

tandem_status tandem_finish(tandem_engine* engine) {
  return guarded([&] { required(engine, "engine").finish(); });
}

tandem_status tandem_event_wait(const tandem_event* event) {
  return guarded([&] { required(event, "event").wait(); });
}

tandem_status tandem_event_ready(const tandem_event* event, bool* ready) {
  return guarded([&] { required(ready, "ready") = required(event, "event").ready(); });
}

tandem_status tandem_event_report(const tandem_event* event, tandem_report** report) {
  return guarded([&] {
    tandem_report*& result = required(report, "report");
    result = export_report(required(event, "event").report());
  });
}

tandem_status tandem_event_then(const tandem_event* event,
                                void (*callback)(void* context, const tandem_event* event),
                                void* context) {
  return guarded([&] {
    if (!callback) refuse_null("callback");
    required(event, "event").then([=](const Event& ended) {
      const tandem_event lent{ended};
      callback(context, &lent);
    });
  });
}

void tandem_event_free(tandem_event* event) { delete event; }
