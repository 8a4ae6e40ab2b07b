package tandem;

import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;

/** What one command borrows from Java until it has ended. Any thread may end the loans, more than once. */
final class Loans {
  private final List<Runnable> returns = new ArrayList<>();
  private boolean hasResults;
  private volatile Throwable failure;

  /** Keeps a direct buffer's memory from being freed. */
  void keep(Object buffer) {
    returns.add(() -> Reference.reachabilityFence(buffer));
  }

  void hold(Handle handle) {
    handle.acquire();
    returns.add(handle::release);
  }

  /** The address of a native copy of these elements of a primitive array. */
  long copy(Data part) {
    long address = NativeCopy.acquire(part);
    returns.add(() -> NativeCopy.release(part));
    hasResults |= part.use() == Data.Use.WRITE;
    return address;
  }

  /** Whether ending the loans stores something in a primitive array. */
  boolean hasResults() {
    return hasResults;
  }

  /** For a launch that calls Java. It must come before the call lends an array. */
  void forbidPinning() {
    Pinning.forbid();
    returns.add(Pinning::allow);
  }

  /** The number by which native code calls the function. */
  long register(Touches function) {
    long number = Callbacks.register((Touches) (begin, end) -> {
      try {
        return checked(function.touched(begin, end));
      } catch (RuntimeException | Error error) {
        failure = error;
        return null;
      }
    });
    returns.add(() -> Callbacks.remove(number));
    return number;
  }

  /** What one of the caller's functions threw, if that is why the command failed; or else the error itself. */
  RuntimeException causeOf(TandemException error) {
    if (failure instanceof Error fatal) {
      throw fatal;
    }
    return failure != null ? (RuntimeException) failure : error;
  }

  synchronized void end() {
    returns.forEach(Runnable::run);
    returns.clear();
  }

  private static long[] checked(long[] bounds) {
    if (bounds == null || bounds.length % 2 != 0) {
      throw new ArgumentException("A touches function gave no pairs. Return a begin and an end for each range.");
    }
    for (long bound : bounds) {
      Data.notNegative(bound);
    }
    return bounds;
  }
}
