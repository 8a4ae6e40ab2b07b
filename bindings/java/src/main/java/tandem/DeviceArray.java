package tandem;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** An array in pinned memory that stays on the devices between runs. It may outlive its engine. */
public final class DeviceArray implements AutoCloseable {
  /** In the order of {@code tandem_access}. */
  private enum Access {
    READ,
    WRITE,
    OVERWRITE
  }

  /** The host's access to an array. Until it is closed, a run that conflicts with it is an error. */
  public static final class View implements AutoCloseable {
    private final Handle handle;
    private final ByteBuffer bytes;
    /** Where {@code close} stores what was written; null if there is nothing to store. */
    private ByteBuffer target;

    // Java cannot revoke a buffer, and a late write to the array itself would never reach the devices.
    private View(long address, ByteBuffer memory, boolean writes) {
      handle = new Handle(this, address, Call.Operation.FREE_VIEW);
      target = writes ? memory : null;
      int size = memory.capacity();
      bytes = writes ? ByteBuffer.allocateDirect(size).put(0, memory, 0, size) : memory.asReadOnlyBuffer();
      bytes.order(ByteOrder.nativeOrder());
    }

    /**
     * For reading, the memory itself, which is safe to touch but stale once the view is closed. For
     * writing, a copy, which closing stores in the array and then empties.
     */
    public ByteBuffer bytes() {
      return bytes;
    }

    @Override
    public synchronized void close() {
      if (target != null) {
        target.put(0, bytes.clear(), 0, bytes.capacity());
        bytes.limit(0);
        target = null;
      }
      handle.close();
    }
  }

  final Handle handle;
  private final Type type;
  private final long size;

  /** Starts zeroed. */
  public DeviceArray(Engine engine, Type type, long size) {
    this.type = type;
    this.size = Data.notNegative(size);
    try (Call call = new Call()) {
      Reply reply = call.put(engine, engine.handle()).put(type).put(size).send(Call.Operation.CREATE_ARRAY);
      handle = new Handle(this, reply.integer(), Call.Operation.FREE_ARRAY);
    }
  }

  private DeviceArray(long address, Type type, long size) {
    this.type = type;
    this.size = size;
    handle = new Handle(this, address, Call.Operation.FREE_ARRAY);
  }

  /** A copy of a primitive array or a buffer. */
  public static DeviceArray of(Engine engine, Object values) {
    Data data = Data.of(values);
    DeviceArray array = new DeviceArray(engine, data.type(), data.count());
    array.copyFrom(values);
    return array;
  }

  public Type type() {
    return type;
  }

  public long size() {
    return size;
  }

  /**
   * Some consecutive elements, as an array that shares them and keeps them alive. A kernel sees the
   * first of them as element 0.
   */
  public DeviceArray slice(long first, long count) {
    try (Call call = new Call()) {
      call.put(this, handle).put(Data.notNegative(first)).put(Data.notNegative(count));
      return new DeviceArray(call.send(Call.Operation.SLICE).integer(), type, count);
    }
  }

  /** To a primitive array or a buffer of the same type and size. */
  public void copyTo(Object values) {
    transfer(Access.READ, Data.of(values).writable());
  }

  public void copyFrom(Object values) {
    transfer(Access.OVERWRITE, Data.of(values));
  }

  /** Fetches what is stale on the host. The devices keep their copies. At most 2 GiB. */
  public View read(long first, long count) {
    return view(Access.READ, first, count);
  }

  /** Fetches what is stale on the host, and drops the devices' copies. At most 2 GiB. */
  public View write(long first, long count) {
    return view(Access.WRITE, first, count);
  }

  /** Frees the memory, once no run uses it and the buffers of its views have been collected. */
  @Override
  public void close() {
    handle.close();
  }

  private View view(Access access, long first, long count) {
    if (Data.notNegative(count) > Integer.MAX_VALUE / type.size) {
      throw new ArgumentException("A ByteBuffer holds less than 2 GiB. View the array in parts.");
    }
    try (Call call = new Call()) {
      call.put(this, handle).put(access).put(Data.notNegative(first)).put(count);
      Reply reply = call.sendAndWait(Call.Operation.CREATE_VIEW);
      long address = reply.integer();
      ByteBuffer bytes = Call.wrap(reply.integer(), (int) count * type.size);
      handle.keepFor(bytes);
      return new View(address, bytes, access != Access.READ);
    }
  }

  private void transfer(Access access, Data host) {
    Type given = host.type();
    boolean alike = given == Type.BYTES || given.signed() == type.signed();
    if (host.place() == Data.Place.ARRAY || !alike || host.count() * given.size != size * type.size) {
      throw new ArgumentException(
          "This array holds " + size + " of " + type + ", and was given " + host.count() + " of "
              + given + ". Pass a primitive array or a buffer that matches.");
    }
    try (Call call = new Call()) {
      host.writeTo(call.put(this, handle).put(access).put(0).put(size));
      call.put(access == Access.READ).put(size * type.size).sendAndWait(Call.Operation.TRANSFER);
    }
  }
}
