package tandem;

import java.util.ArrayList;
import java.util.List;

/** Keeps the timelines of runs: see {@link Runner#withTrace}. Many threads may use one. */
public final class RunTrace {
  private final List<Handle> reports = new ArrayList<>();

  /** All the runs, as JSON that Perfetto and Chrome's trace viewer open. */
  public synchronized String toJson() {
    try (Call call = new Call()) {
      return call.put(reports, (report, to) -> to.put(this, report)).send(Call.Operation.TRACE).text();
    }
  }

  /** The latest run's timeline, as an SVG document. */
  public String toSvg() {
    return describeLatest(Call.Operation.REPORT_SVG);
  }

  /** A short table of who did what in the latest run. */
  public String toTable() {
    return describeLatest(Call.Operation.REPORT_TABLE);
  }

  synchronized void add(long report) {
    reports.add(new Handle(this, report, Call.Operation.FREE_REPORT));
  }

  private synchronized String describeLatest(Call.Operation operation) {
    if (reports.isEmpty()) {
      throw new IllegalStateException("This trace is empty. Run something with withTrace first.");
    }
    try (Call call = new Call()) {
      return call.put(this, reports.get(reports.size() - 1)).send(operation).text();
    }
  }
}
