package tandem;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.ref.Reference;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;

/**
 * One call into the C API. Its arguments travel as one message, and its results as another, since
 * each crossing of JNI costs about as much as writing a whole message. Until it is closed, it keeps
 * the handles that it was given from being freed, and its {@link Loans} from ending.
 */
final class Call implements AutoCloseable {
  /** In the order of the table in operations.hpp. */
  enum Operation {
    DEVICES, CREATE_ENGINE, BUILD, FIND_KERNEL, WAIT_UNTIL_BUILT, EXPLAIN, CREATE_ARRAY, SLICE,
    CREATE_VIEW, TRANSFER, ALLOCATE, MOVE_BYTES, CREATE_CONTROL, CANCEL, PROGRESS, REPORT_TABLE,
    REPORT_SVG, TRACE, ENQUEUE, ENQUEUE_COPY, FINISH, EVENT_WAIT, EVENT_READY, EVENT_REPORT,
    EVENT_THEN, FREE_ENGINE, FREE_PROGRAM, FREE_KERNEL, FREE_ARRAY, FREE_VIEW, FREE_EVENT,
    FREE_REPORT, FREE_CONTROL, FREE_MEMORY, RUN, REDUCE, COUNT, MIN_MAX, COPY, COLLECT, GEMM, SCAN,
    HISTOGRAM, SORT, FILL, IOTA, RANDOM_UNIFORM, RANDOM_NORMAL
  }

  static {
    NativeLibrary.load();
  }

  private final List<Object> memory = new ArrayList<>();
  private final List<Handle> held = new ArrayList<>();
  private ByteBuffer request = ByteBuffer.allocate(640).order(ByteOrder.nativeOrder());
  private boolean queued;
  private boolean pins;
  /** Null until something is borrowed. */
  private Loans loans;

  private static native byte[] send(int operation, byte[] request, int length, Object[] memory);

  static native ByteBuffer wrap(long address, int bytes);

  Call put(long number) {
    room(Long.BYTES).putLong(number);
    return this;
  }

  Call put(double number) {
    return put(Double.doubleToRawLongBits(number));
  }

  Call put(boolean flag) {
    return put(flag ? 1 : 0);
  }

  Call put(Enum<?> choice) {
    return put(choice.ordinal());
  }

  Call put(byte[] bytes) {
    put(bytes.length).room(bytes.length + 1).put(bytes).put((byte) 0);
    return this;
  }

  Call put(String text) {
    return put(encode(text));
  }

  static byte[] encode(String text) {
    if (text.indexOf('\0') >= 0) {
      throw new ArgumentException("A text holds a NUL character. Check how it was decoded.");
    }
    return text.getBytes(UTF_8);
  }

  /** The owner is named so that it cannot be collected before its handle is acquired. */
  Call put(Object owner, Handle handle) {
    long address = handle.acquire();
    Reference.reachabilityFence(owner);
    held.add(handle);
    return put(address);
  }

  <T> Call put(List<T> items, BiConsumer<T, Call> writer) {
    put(items.size());
    items.forEach(item -> writer.accept(item, this));
    return this;
  }

  /** Says that the call's command will use its memory after the call has returned. */
  Call queued() {
    queued = true;
    return this;
  }

  Loans loans() {
    return loans != null ? loans : (loans = new Loans());
  }

  /** Leaves it to the caller to end the loans. Null if there are none. */
  Loans takeLoans() {
    Loans taken = loans;
    loans = null;
    return taken;
  }

  /** Lends elements of a primitive array or a direct buffer, for as long as the command needs them. */
  Call lend(Data data) {
    if (data.holder() instanceof Buffer) {
      if (queued) {
        loans().keep(data.holder());
      }
    } else if (queued || NativeCopy.exists(data.holder()) || !(pins || (pins = Pinning.tryBegin()))) {
      return put(Data.Place.ADDRESS).put(loans().copy(data));
    }
    return pin(data);
  }

  /** Lends them where they lie, for this call alone. An array that is lent twice has one address. */
  Call pin(Data data) {
    Object array = data.holder();
    int slot = 0;
    while (slot < memory.size() && memory.get(slot) != array) {
      slot++;
    }
    if (slot == memory.size()) {
      memory.add(array);
    }
    return put(Data.Place.MEMORY).put(slot).put(data.firstByte());
  }

  Reply send(Operation operation) {
    byte[] bytes = send(operation.ordinal(), request.array(), request.position(), memory.toArray());
    if (bytes == null) {
      throw new OutOfMemoryError("There is no native memory left for a call to Tandem.");
    }
    return new Reply(bytes);
  }

  /** For an operation from which the program may learn that queued commands have ended. */
  Reply sendAndWait(Operation operation) {
    try {
      return send(operation);
    } catch (TandemException error) {
      throw loans == null ? error : loans.causeOf(error);
    } finally {
      Event.storeEndedResults();
    }
  }

  @Override
  public void close() {
    if (pins) {
      Pinning.end();
    }
    if (loans != null) {
      loans.end();
    }
    held.forEach(Handle::release);
  }

  private ByteBuffer room(int bytes) {
    if (request.remaining() < bytes) {
      ByteBuffer larger = ByteBuffer.allocate(2 * request.capacity() + bytes);
      request = larger.order(ByteOrder.nativeOrder()).put(request.flip());
    }
    return request;
  }
}
