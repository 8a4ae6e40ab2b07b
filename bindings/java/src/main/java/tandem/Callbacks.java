package tandem;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** The functions that native threads call, by number: see callbacks.hpp. A Call has loaded the library by then. */
final class Callbacks {
  private static final Map<Long, Object> REGISTERED = new ConcurrentHashMap<>();
  private static final AtomicLong LAST_NUMBER = new AtomicLong();

  static {
    connect();
  }

  private Callbacks() {}

  /** Takes a Runnable, which is called once, or a Touches, which returns null if it fails. */
  static long register(Object function) {
    long number = LAST_NUMBER.incrementAndGet();
    REGISTERED.put(number, function);
    return number;
  }

  static void remove(long number) {
    REGISTERED.remove(number);
  }

  private static native void connect();

  private static void ended(long number) {
    ((Runnable) REGISTERED.remove(number)).run();
  }

  private static long[] touched(long number, long x, long y, long z, long endX, long endY, long endZ) {
    return ((Touches) REGISTERED.get(number)).touched(new long[] {x, y, z}, new long[] {endX, endY, endZ});
  }
}
