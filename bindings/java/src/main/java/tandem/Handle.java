package tandem;

import java.lang.ref.Cleaner;
import java.util.concurrent.atomic.AtomicInteger;

/** A native object, freed once its owner is closed or collected and no call is using it. */
final class Handle {
  private static final Cleaner CLEANER = Cleaner.create();

  private final long address;
  private final Call.Operation free;
  private final String kind;
  private final Cleaner.Cleanable ownership;
  private final AtomicInteger users = new AtomicInteger(1);
  private volatile boolean closed;

  Handle(Object owner, long address, Call.Operation free) {
    this.address = address;
    this.free = free;
    kind = owner.getClass().getSimpleName();
    ownership = CLEANER.register(owner, this::release);
  }

  /** Each success needs one {@link #release}. */
  long acquire() {
    if (closed || users.getAndUpdate(count -> count == 0 ? 0 : count + 1) == 0) {
      throw new IllegalStateException("This " + kind + " is closed. Make a new one.");
    }
    return address;
  }

  void release() {
    if (users.decrementAndGet() == 0) {
      new Call().put(address).send(free);
    }
  }

  /** Keeps the native object until {@code user} is collected. It must be acquired already. */
  void keepFor(Object user) {
    users.incrementAndGet();
    CLEANER.register(user, this::release);
  }

  void close() {
    closed = true;
    ownership.clean();
  }
}
