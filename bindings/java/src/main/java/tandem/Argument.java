package tandem;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;

/**
 * An argument of a kernel, other than a plain number, a Sampler or null. Immutable: each reach gives a copy
 * with one more promise about which elements a piece of the grid touches.
 *
 * <p>An array is a primitive array, a buffer from its position to its limit, or a DeviceArray.
 */
public final class Argument {
  /** In the order of {@code tandem_role}. */
  private enum Role {
    NULL_BUFFER,
    IN,
    OUT,
    INOUT,
    VALUE,
    LOCAL,
    SAMPLER
  }

  /** In the order of {@code tandem_reach_kind}. */
  private enum Kind {
    ANYWHERE,
    PER_ITEM,
    PER_ROW,
    PER_GROUP,
    TOUCHES,
    REDUCED,
    APPENDED
  }

  private record Reach(Kind kind, Reduction reduction, long step, long counter, Touches touches) {}

  private record Spread(long halo, long planes, long stride) {}

  private static final Reach ANYWHERE = new Reach(Kind.ANYWHERE, Reduction.SUM, 1, 0, null);
  private static final Spread NO_FURTHER = new Spread(0, 1, 0);
  private static final long HALO_WRAPS = 1L << 63;
  private static final byte[] NO_BYTES = {};

  private final Role role;
  private final Data data;
  private final Reach reach;
  private final Spread spread;
  /** Null unless it is an image. */
  private final ImageShape shape;

  private Argument(Role role, Data data, Reach reach, Spread spread, ImageShape shape) {
    this.role = role;
    this.data = data;
    this.reach = reach;
    this.spread = spread;
    this.shape = shape;
  }

  private Argument(Role role, Data data) {
    this(role, data, ANYWHERE, NO_FURTHER, null);
  }

  /** The kernel reads it. The caller's data never changes. */
  public static Argument in(Object array) {
    return new Argument(Role.IN, Data.of(array));
  }

  /** The kernel writes it, and does not read its old values. What it does not write is kept. */
  public static Argument out(Object array) {
    return new Argument(Role.OUT, Data.of(array).writable());
  }

  public static Argument inout(Object array) {
    return new Argument(Role.INOUT, Data.of(array).writable());
  }

  /** A vector from a primitive array, or a struct from a ByteBuffer, passed by value. */
  public static Argument value(Object array) {
    return new Argument(Role.VALUE, Data.of(array));
  }

  /** A __local array, of which each work-group has its own. */
  public static Argument local(Type type, long count) {
    return new Argument(Role.LOCAL, Data.inMessage(type, Data.notNegative(count), NO_BYTES));
  }

  /** Passes the array as an image, whose reach counts pixels. */
  public Argument image(ImageShape imageShape) {
    return new Argument(role, data, reach, spread, Objects.requireNonNull(imageShape));
  }

  /** Any reach at all. What two pieces write must not overlap. */
  public Argument touches(Touches function) {
    Reach declared = new Reach(Kind.TOUCHES, Reduction.SUM, 1, 0, Objects.requireNonNull(function));
    return new Argument(role, data, declared, spread, shape);
  }

  public Argument perItem() {
    return perItem(1);
  }

  /** The item with linear id i touches [k*i, k*i + k). */
  public Argument perItem(long k) {
    return per(Kind.PER_ITEM, Reduction.SUM, k, 0);
  }

  /** Items whose last index is r touch [pitch*r, pitch*r + pitch). */
  public Argument perRow(long pitch) {
    return per(Kind.PER_ROW, Reduction.SUM, pitch, 0);
  }

  /** The work-group with linear id g touches [k*g, k*g + k). Needs a stated local size. */
  public Argument perGroup(long k) {
    return per(Kind.PER_GROUP, Reduction.SUM, k, 0);
  }

  /** Touched only by atomic updates of this operation, whose results serve nothing else. */
  public Argument reduced(Reduction operation) {
    return per(Kind.REDUCED, operation, 1, 0);
  }

  /** Written only at slots of k elements, taken from the argument at this position, from 0. */
  public Argument appended(int counter, long k) {
    return per(Kind.APPENDED, Reduction.SUM, k, counter);
  }

  /** Reads go up to this many items, rows or groups further each way. Only on an input. */
  public Argument halo(long radius) {
    Spread wider = new Spread(Data.notNegative(radius), spread.planes, spread.stride);
    return new Argument(role, data, reach, wider, shape);
  }

  /** A halo for periodic edges: past one end of the array or plane, it goes on at the other. */
  public Argument wrappingHalo(long radius) {
    Spread wider = new Spread(Data.notNegative(radius) | HALO_WRAPS, spread.planes, spread.stride);
    return new Argument(role, data, reach, wider, shape);
  }

  /** The same reach again in several planes, stride elements apart. */
  public Argument planes(long count, long stride) {
    Spread wider = new Spread(spread.halo, Data.notNegative(count), Data.notNegative(stride));
    return new Argument(role, data, reach, wider, shape);
  }

  /** Writes a launch's kernel, grid and arguments. */
  static void writeLaunch(Kernel kernel, Grid grid, Object[] arguments, Call call) {
    for (Object given : arguments) {
      if (given instanceof Argument declared && declared.reach.touches != null) {
        call.loans().forbidPinning();
      }
    }
    grid.writeTo(call.put(kernel, kernel.handle)).put(arguments.length);
    for (Object given : arguments) {
      write(given, call);
    }
  }

  private static void write(Object given, Call call) {
    if (given instanceof Sampler sampler) {
      call.put(Role.SAMPLER).put(sampler.edge()).put(sampler.normalizedCoordinates()).put(sampler.linear());
      return;
    }
    Argument argument = given instanceof Argument declared ? declared : plain(given);
    Reach reach = argument.reach;
    Spread spread = argument.spread;
    // A value is read now, even by a command that runs later.
    (argument.role == Role.VALUE ? argument.data.snapshot() : argument.data).writeTo(call.put(argument.role));
    call.put(reach.kind).put(reach.reduction).put(reach.step);
    call.put(spread.halo).put(spread.planes).put(spread.stride).put(reach.counter);
    call.put(reach.touches == null ? 0 : call.loans().register(reach.touches)).put(argument.shape != null);
    if (argument.shape != null) {
      argument.shape.writeTo(argument.data.type(), call);
    }
  }

  private static Argument plain(Object given) {
    if (given == null) {
      return new Argument(Role.NULL_BUFFER, Data.inMessage(Type.BYTES, 0, NO_BYTES));
    }
    Type type = Type.of(given);
    ByteBuffer bits = ByteBuffer.allocate(Long.BYTES).order(ByteOrder.LITTLE_ENDIAN);
    bits.putLong(Type.bitsOf((Number) given));
    return new Argument(Role.VALUE, Data.inMessage(type, 1, bits.array()));
  }

  private Argument per(Kind kind, Reduction reduction, long step, long counter) {
    Reach declared = new Reach(kind, reduction, Data.notNegative(step), Data.notNegative(counter), null);
    return new Argument(role, data, declared, spread, shape);
  }
}
