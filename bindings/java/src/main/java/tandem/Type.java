package tandem;

import java.math.BigInteger;

/** OpenCL C's arithmetic types, in the order of {@code tandem_type}. */
public enum Type {
  /** Structs, or anything else that the kernel's own type gives a meaning. */
  BYTES(1),
  CHAR(1),
  UCHAR(1),
  SHORT(2),
  USHORT(2),
  INT(4),
  UINT(4),
  LONG(8),
  ULONG(8),
  HALF(2),
  FLOAT(4),
  DOUBLE(8);

  final int size;

  Type(int size) {
    this.size = size;
  }

  static Type of(Object number) {
    if (number instanceof Integer) return INT;
    if (number instanceof Float) return FLOAT;
    if (number instanceof Long) return LONG;
    if (number instanceof Double) return DOUBLE;
    if (number instanceof Short) return SHORT;
    if (number instanceof Byte) return CHAR;
    throw new ArgumentException(
        "Tandem cannot pass a bare " + nameOf(number) + ". Pass a primitive number, or wrap an"
            + " array with in, out or inout.");
  }

  static String nameOf(Object value) {
    return value == null ? "null" : value.getClass().getSimpleName();
  }

  /** The number's own bits, lowest first. */
  static long bitsOf(Number number) {
    if (number instanceof Float real) return Float.floatToRawIntBits(real);
    return number instanceof Double real ? Double.doubleToRawLongBits(real) : number.longValue();
  }

  static void write(Number number, Call call) {
    call.put(of(number)).put(bitsOf(number));
  }

  /** The type that Java would hold this one's bits in. */
  Type signed() {
    return switch (this) {
      case BYTES, UCHAR -> CHAR;
      case USHORT, HALF -> SHORT;
      case UINT -> INT;
      case ULONG -> LONG;
      default -> this;
    };
  }

  /** An unsigned value comes in the next larger box, and a ulong that passes a Long as a BigInteger. */
  Number box(long bits) {
    return switch (this) {
      case CHAR -> (Number) (byte) bits;
      case SHORT, UCHAR -> (Number) (short) bits;
      case INT, USHORT -> (Number) (int) bits;
      case FLOAT -> (Number) Float.intBitsToFloat((int) bits);
      case DOUBLE -> (Number) Double.longBitsToDouble(bits);
      case ULONG -> bits >= 0 ? (Number) bits : new BigInteger(Long.toUnsignedString(bits));
      default -> (Number) bits;
    };
  }
}
