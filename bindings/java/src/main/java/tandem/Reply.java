package tandem;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Supplier;

/** The results of a {@link Call}, to be read in order. */
final class Reply {
  private static final Type[] TYPES = Type.values();

  private final ByteBuffer bytes;

  /** Throws what a failure's {@code tandem_status} stands for. */
  Reply(byte[] message) {
    bytes = ByteBuffer.wrap(message).order(ByteOrder.nativeOrder());
    switch ((int) bytes.getLong(message.length - Long.BYTES)) {
      case 0 -> {}
      case 1 -> throw new ArgumentException(text());
      case 2 -> throw new BuildException(text());
      case 3 -> throw new DeviceException(text());
      case 4 -> throw new VerifyException(text());
      case 5 -> throw new CancelledException(text());
      case 6 -> throw new OutOfMemoryError(text());
      default -> throw new TandemException(text());
    }
  }

  long integer() {
    return bytes.getLong();
  }

  double real() {
    return bytes.getDouble();
  }

  boolean flag() {
    return integer() != 0;
  }

  Type type() {
    return TYPES[(int) integer()];
  }

  Number number() {
    return type().box(integer());
  }

  String text() {
    int length = (int) integer();
    int first = bytes.position();
    bytes.position(first + length);
    return new String(bytes.array(), first, length, UTF_8);
  }

  <T> List<T> list(Supplier<T> reader) {
    List<T> items = new ArrayList<>();
    for (long left = integer(); left > 0; left--) {
      items.add(reader.get());
    }
    return Collections.unmodifiableList(items);
  }
}
