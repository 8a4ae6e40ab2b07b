package tandem;

import java.lang.reflect.Array;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Stands in for a primitive array while commands use it and the collector must stay free to move it.
 * All of those commands share one copy, so the engine orders them as it would on the array itself.
 */
final class NativeCopy {
  /** By array. Arrays are equal only to themselves. */
  private static final Map<Object, NativeCopy> COPIES = new ConcurrentHashMap<>();

  /** The elements from begin up to end. */
  private record Range(long begin, long end) {}

  private final long address;
  /** The parts that commands may be writing, oldest first. The array is out of date there. */
  private final Deque<Data> written = new ArrayDeque<>();
  /** Changed only within a computation on the map. */
  private int users;

  private NativeCopy(long bytes) {
    address = new Call().put(bytes).send(Call.Operation.ALLOCATE).integer();
  }

  static boolean exists(Object array) {
    return !COPIES.isEmpty() && COPIES.containsKey(array);
  }

  /** Brings a part of the array's copy up to date, and gives its address. It needs one {@link #release}. */
  static long acquire(Data part) {
    NativeCopy copy = COPIES.compute(part.holder(), (array, known) -> {
      NativeCopy used = known != null ? known : new NativeCopy((long) Array.getLength(array) * part.type().size);
      used.users++;
      return used;
    });
    copy.load(part);
    return copy.address + part.firstByte();
  }

  /** Stores the part in the array, if it was to be written. */
  static void release(Data part) {
    if (part.use() == Data.Use.WRITE) {
      COPIES.get(part.holder()).store(part);
    }
    COPIES.compute(part.holder(), (array, copy) -> {
      if (--copy.users > 0) {
        return copy;
      }
      new Call().put(copy.address).send(Call.Operation.FREE_MEMORY);
      return null;
    });
  }

  private synchronized void load(Data part) {
    List<Range> current = List.of(new Range(part.first(), part.first() + part.count()));
    for (Iterator<Data> others = written.descendingIterator(); others.hasNext() && !current.isEmpty(); ) {
      current = without(current, others.next());
    }
    for (Range range : current) {
      long count = range.end - range.begin;
      Data source = new Data(part.type(), count, part.place(), part.holder(), range.begin, part.use());
      Data.copy(source, counterpart(source));
    }
    if (part.use() == Data.Use.WRITE) {
      written.add(part);
    }
  }

  private synchronized void store(Data part) {
    Data.copy(counterpart(part), part);
    written.remove(part);
  }

  private Data counterpart(Data part) {
    return Data.atAddress(address + part.firstByte(), part.bytes());
  }

  private static List<Range> without(List<Range> ranges, Data part) {
    List<Range> rest = new ArrayList<>();
    for (Range range : ranges) {
      rest.add(new Range(range.begin, Math.min(range.end, part.first())));
      rest.add(new Range(Math.max(range.begin, part.first() + part.count()), range.end));
    }
    rest.removeIf(range -> range.begin >= range.end);
    return rest;
  }
}
