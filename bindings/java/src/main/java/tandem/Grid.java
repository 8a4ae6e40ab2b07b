package tandem;

/** The work-items of a launch: {@code Grid.of(w, h).local(16, 16)}. Immutable. */
public final class Grid {
  private final long[] size;
  private final long[] local;
  private final long[] offset;

  private Grid(long[] size, long[] local, long[] offset) {
    if (size.length < 1 || size.length > 3 || local.length != size.length
        || offset.length != size.length) {
      throw new ArgumentException(
          "A grid has 1 to 3 dimensions. Give that many numbers in its size, local and offset.");
    }
    this.size = size;
    this.local = local;
    this.offset = offset;
  }

  public static Grid of(long... size) {
    return new Grid(size.clone(), new long[size.length], new long[size.length]);
  }

  /** States the work-group size, which must divide the grid. */
  public Grid local(long... group) {
    return new Grid(size, group.clone(), offset);
  }

  /** Makes get_global_id start here. */
  public Grid offset(long... first) {
    return new Grid(size, local, first.clone());
  }

  Call writeTo(Call call) {
    call.put(size.length);
    for (long[] numbers : new long[][] {size, local, offset}) {
      for (int d = 0; d < 3; d++) {
        call.put(d < numbers.length ? Data.notNegative(numbers[d]) : 0);
      }
    }
    return call;
  }
}
