package tandem;

import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Stands for one queued command. Any thread may use it. Dropping it neither waits for the command nor cancels it. */
public final class Event {
  /** The commands whose results have yet to be stored in primitive arrays. */
  private static final Set<Event> UNSTORED = ConcurrentHashMap.newKeySet();

  private final Handle handle;
  /** Null if the command borrows nothing. */
  private final Loans loans;
  private final Settings settings;
  private Report report;

  private Event(long address, Loans loans, Settings settings) {
    handle = new Handle(this, address, Call.Operation.FREE_EVENT);
    this.loans = loans;
    this.settings = settings;
  }

  /** Returns when the command has ended, and throws its error if it failed. */
  public void await() {
    ask(Call.Operation.EVENT_WAIT, Settings.Reporting.NONE);
  }

  /** Whether the command has ended, well or badly. It does not wait. */
  public boolean isDone() {
    return ask(Call.Operation.EVENT_READY, Settings.Reporting.NONE).flag();
  }

  /** Waits as {@link #await} does, and says who did what. */
  public Report report() {
    await();
    synchronized (this) {
      if (report == null) {
        report = settings.deliver(ask(Call.Operation.EVENT_REPORT, settings.reporting()));
      }
      return report;
    }
  }

  /**
   * A future of the report or the error, which {@link Engine#finish} then does not throw. It is
   * completed on CompletableFuture's default executor, so its stages may block and use the engine.
   */
  public CompletableFuture<Report> future() {
    CompletableFuture<Report> future = new CompletableFuture<>();
    whenEnded(() -> {
      try {
        Report result = report();
        future.completeAsync(() -> result);
      } catch (RuntimeException | Error error) {
        future.defaultExecutor().execute(() -> future.completeExceptionally(error));
      }
    });
    return future;
  }

  static Event of(long address, Loans loans, Settings settings) {
    Event event = new Event(address, loans, settings);
    if (loans != null) {
      if (loans.hasResults()) {
        UNSTORED.add(event);
      }
      event.whenEnded(event::endLoans);
    }
    return event;
  }

  /** The program can learn that a command has ended before its callback comes, and may then read its arrays. */
  static void storeEndedResults() {
    if (UNSTORED.isEmpty()) {
      return;
    }
    for (Event event : UNSTORED) {
      try (Call call = new Call()) {
        if (call.put(event, event.handle).send(Call.Operation.EVENT_READY).flag()) {
          event.endLoans();
        }
      }
    }
  }

  private void endLoans() {
    loans.end();
    UNSTORED.remove(this);
  }

  private void whenEnded(Runnable action) {
    try (Call call = new Call()) {
      call.put(this, handle).put(Callbacks.register(action)).send(Call.Operation.EVENT_THEN);
    }
  }

  private Reply ask(Call.Operation operation, Settings.Reporting reporting) {
    try (Call call = new Call()) {
      return call.put(this, handle).put(reporting).sendAndWait(operation);
    } catch (TandemException error) {
      throw loans == null ? error : loans.causeOf(error);
    }
  }
}
