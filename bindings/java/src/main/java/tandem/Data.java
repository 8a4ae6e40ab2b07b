package tandem;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.List;

/**
 * A {@code tandem_data}.
 *
 * @param first the position in {@code holder} of the first element, or else its address
 */
record Data(Type type, long count, Place place, Object holder, long first, Use use) {
  /** As in message.hpp: a DeviceArray, a primitive array or direct buffer, native memory, or bytes to copy. */
  enum Place {
    ARRAY,
    MEMORY,
    ADDRESS,
    MESSAGE
  }

  enum Use {
    READ_ONLY,
    READ,
    WRITE
  }

  /** For a kernel, to which a ByteBuffer is of any type. */
  static Data of(Object data) {
    if (data instanceof float[] a) return whole(Type.FLOAT, a, a.length);
    if (data instanceof double[] a) return whole(Type.DOUBLE, a, a.length);
    if (data instanceof int[] a) return whole(Type.INT, a, a.length);
    if (data instanceof long[] a) return whole(Type.LONG, a, a.length);
    if (data instanceof short[] a) return whole(Type.SHORT, a, a.length);
    if (data instanceof char[] a) return whole(Type.USHORT, a, a.length);
    if (data instanceof byte[] a) return whole(Type.CHAR, a, a.length);
    if (data instanceof FloatBuffer b) return remaining(Type.FLOAT, b, b.order());
    if (data instanceof DoubleBuffer b) return remaining(Type.DOUBLE, b, b.order());
    if (data instanceof IntBuffer b) return remaining(Type.INT, b, b.order());
    if (data instanceof LongBuffer b) return remaining(Type.LONG, b, b.order());
    if (data instanceof ShortBuffer b) return remaining(Type.SHORT, b, b.order());
    if (data instanceof CharBuffer b) return remaining(Type.USHORT, b, b.order());
    if (data instanceof ByteBuffer b) return remaining(Type.BYTES, b, b.order());
    if (data instanceof DeviceArray a) return new Data(a.type(), a.size(), Place.ARRAY, a, 0, Use.READ);
    throw new ArgumentException(
        "A " + Type.nameOf(data) + " cannot be an array argument. Pass a flat array of primitive"
            + " numbers, a buffer or a DeviceArray.");
  }

  /** For an algorithm, to which a ByteBuffer holds chars. */
  static Data numbers(Object array) {
    Data data = of(array);
    return array instanceof ByteBuffer
        ? new Data(Type.CHAR, data.count, data.place, data.holder, data.first, data.use)
        : data;
  }

  static Data inMessage(Type type, long count, byte[] bytes) {
    return new Data(type, count, Place.MESSAGE, bytes, 0, Use.READ_ONLY);
  }

  static Data atAddress(long address, long bytes) {
    return new Data(Type.BYTES, bytes, Place.ADDRESS, null, address, Use.WRITE);
  }

  /** Copies as many bytes as the source has. It never waits, so it may always pin. */
  static void copy(Data from, Data to) {
    Call call = new Call();
    for (Data side : List.of(from, to)) {
      if (side.place == Place.MEMORY) {
        call.put(side.type).put(side.count).pin(side);
      } else {
        side.writeTo(call);
      }
    }
    call.put(from.bytes()).send(Call.Operation.MOVE_BYTES);
  }

  static long notNegative(long count) {
    if (count < 0) {
      throw new ArgumentException("The count " + count + " is negative. Check for an overflow.");
    }
    return count;
  }

  Data writable() {
    if (use == Use.READ_ONLY) {
      throw new ArgumentException("A read-only buffer cannot be an output. Pass a writable one.");
    }
    return new Data(type, count, place, holder, first, Use.WRITE);
  }

  /** Java has no unsigned arrays, so its own take the signedness of the DeviceArray that they meet. */
  Data signedAs(Data other) {
    boolean adopts = place != Place.ARRAY && type != Type.BYTES && type.signed() == other.type.signed();
    return adopts && other.place == Place.ARRAY ? new Data(other.type, count, place, holder, first, use) : this;
  }

  long firstByte() {
    return first * type.size;
  }

  long bytes() {
    return count * type.size;
  }

  /** The elements as they are now, to travel in the message. */
  Data snapshot() {
    if (place != Place.MEMORY) {
      return this;
    }
    byte[] copy = new byte[Math.toIntExact(bytes())];
    copy(this, of(copy));
    return inMessage(type, count, copy);
  }

  Call writeTo(Call call) {
    call.put(type).put(count);
    return switch (place) {
      case ARRAY -> call.put(place).put(holder, ((DeviceArray) holder).handle);
      case MEMORY -> call.lend(this);
      case ADDRESS -> call.put(place).put(first);
      case MESSAGE -> call.put(place).put((byte[]) holder);
    };
  }

  private static Data whole(Type type, Object array, int length) {
    return new Data(type, length, Place.MEMORY, array, 0, Use.READ);
  }

  private static Data remaining(Type type, Buffer buffer, ByteOrder order) {
    if (order != ByteOrder.nativeOrder()) {
      throw new ArgumentException(
          "This buffer is " + order + ", and the devices are not. Call"
              + " order(ByteOrder.nativeOrder()) on its ByteBuffer before you fill it.");
    }
    int count = buffer.remaining();
    if (count == 0) {
      return new Data(type, 0, Place.MESSAGE, new byte[0], 0, Use.READ);
    }
    if (buffer.isDirect()) {
      Use use = buffer.isReadOnly() ? Use.READ_ONLY : Use.READ;
      return new Data(type, count, Place.MEMORY, buffer, buffer.position(), use);
    }
    if (!buffer.hasArray()) {
      throw new ArgumentException("This buffer hides its array. Pass the array, or a direct buffer.");
    }
    int first = buffer.arrayOffset() + buffer.position();
    return new Data(type, count, Place.MEMORY, buffer.array(), first, Use.READ);
  }
}
