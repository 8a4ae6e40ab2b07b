package tandem;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/**
 * Decides whether a call may use primitive arrays where they lie. That puts off garbage collections,
 * so the call must never wait for a launch that runs Java code, which may need one.
 */
final class Pinning {
  private static final long POLL_NANOSECONDS = 200_000;
  private static final AtomicInteger PINNING_CALLS = new AtomicInteger();
  private static final AtomicInteger LAUNCHES_THAT_CALL_JAVA = new AtomicInteger();

  private Pinning() {}

  /** Each success needs one {@link #end}. */
  static boolean tryBegin() {
    PINNING_CALLS.incrementAndGet();
    if (LAUNCHES_THAT_CALL_JAVA.get() == 0) {
      return true;
    }
    end();
    return false;
  }

  static void end() {
    PINNING_CALLS.decrementAndGet();
  }

  /** Waits for the calls that are pinning, and lets no others begin until {@link #allow}. */
  static void forbid() {
    LAUNCHES_THAT_CALL_JAVA.incrementAndGet();
    while (PINNING_CALLS.get() != 0) {
      LockSupport.parkNanos(POLL_NANOSECONDS);
    }
  }

  static void allow() {
    LAUNCHES_THAT_CALL_JAVA.decrementAndGet();
  }
}
