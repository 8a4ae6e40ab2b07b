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

/**
 * A {@code tandem_data}.
 *
 * @param first the position in {@code holder} of the first element
 */
record Data(Type type, long count, Place place, Object holder, long first, boolean readOnly) {
  /** As in message.hpp: a DeviceArray, a primitive array or direct buffer, or bytes to copy. */
  enum Place {
    ARRAY,
    MEMORY,
    MESSAGE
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
    if (data instanceof DeviceArray a) return new Data(a.type(), a.size(), Place.ARRAY, a, 0, false);
    throw new ArgumentException(
        "A " + Type.nameOf(data) + " cannot be an array argument. Pass a flat array of primitive"
            + " numbers, a buffer or a DeviceArray.");
  }

  /** For an algorithm, to which a ByteBuffer holds chars. */
  static Data numbers(Object array) {
    Data data = of(array);
    return array instanceof ByteBuffer
        ? new Data(Type.CHAR, data.count, data.place, data.holder, data.first, data.readOnly)
        : data;
  }

  static Data inMessage(Type type, long count, byte[] bytes) {
    return new Data(type, count, Place.MESSAGE, bytes, 0, true);
  }

  static long notNegative(long count) {
    if (count < 0) {
      throw new ArgumentException("The count " + count + " is negative. Check for an overflow.");
    }
    return count;
  }

  Data writable() {
    if (readOnly) {
      throw new ArgumentException("A read-only buffer cannot be an output. Pass a writable one.");
    }
    return this;
  }

  Call writeTo(Call call) {
    call.put(type).put(count).put(place);
    return switch (place) {
      case ARRAY -> call.put(holder, ((DeviceArray) holder).handle);
      case MEMORY -> call.lend(holder).put(first * type.size);
      case MESSAGE -> call.put((byte[]) holder);
    };
  }

  private static Data whole(Type type, Object array, int length) {
    return new Data(type, length, Place.MEMORY, array, 0, false);
  }

  private static Data remaining(Type type, Buffer buffer, ByteOrder order) {
    if (order != ByteOrder.nativeOrder()) {
      throw new ArgumentException(
          "This buffer is " + order + ", and the devices are not. Call"
              + " order(ByteOrder.nativeOrder()) on its ByteBuffer before you fill it.");
    }
    int count = buffer.remaining();
    if (count == 0) {
      return new Data(type, 0, Place.MESSAGE, new byte[0], 0, false);
    }
    if (buffer.isDirect()) {
      return new Data(type, count, Place.MEMORY, buffer, buffer.position(), buffer.isReadOnly());
    }
    if (!buffer.hasArray()) {
      throw new ArgumentException("This buffer hides its array. Pass the array, or a direct buffer.");
    }
    int first = buffer.arrayOffset() + buffer.position();
    return new Data(type, count, Place.MEMORY, buffer.array(), first, false);
  }
}
