package tandem;

import java.util.List;
import java.util.function.Consumer;

/** A runner's options. They do not change once it has them. */
final class Settings {
  /** As in operations.hpp: no report, its fields, or those and then the native report itself. */
  enum Reporting {
    NONE,
    FIELDS,
    KEPT
  }

  List<Double> split = List.of();
  /** One position, or none. */
  List<Long> device = List.of();
  boolean verify;
  boolean isolate;
  /** A launch that tells its progress is measured each time, so one that is only to be stopped does not. */
  boolean tracksProgress;
  // Each of these may be null.
  Control control;
  Consumer<Report> listener;
  RunTrace trace;

  Settings copy() {
    Settings copy = new Settings();
    copy.split = split;
    copy.device = device;
    copy.verify = verify;
    copy.isolate = isolate;
    copy.tracksProgress = tracksProgress;
    copy.control = control;
    copy.listener = listener;
    copy.trace = trace;
    return copy;
  }

  Call writeTo(Call call) {
    call.put(split, (weight, to) -> to.put(weight.doubleValue())).put(verify).put(isolate);
    call.put(device, (position, to) -> to.put(position.longValue()));
    return (control == null ? call.put(0) : call.put(control, control.handle)).put(tracksProgress);
  }

  /** Whether something wants the reports that the caller does not get. */
  boolean isObserved() {
    return listener != null || trace != null;
  }

  Reporting reporting() {
    return trace == null ? Reporting.FIELDS : Reporting.KEPT;
  }

  /** Reads the report that {@link #reporting} asked for, and hands it to the listener and the trace. */
  Report deliver(Reply reply) {
    Report report = Report.read(reply);
    if (trace != null) {
      trace.add(reply.integer());
    }
    if (listener != null) {
      listener.accept(report);
    }
    return report;
  }
}
