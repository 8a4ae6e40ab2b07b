package tandem;

/** Says which elements of an array a piece of the grid touches. Any thread may call it, one at a time. */
@FunctionalInterface
public interface Touches {
  /**
   * In the piece, get_global_id(d) runs from begin[d] up to end[d].
   *
   * @return two numbers for each range of elements: its first, and the one after its last
   */
  long[] touched(long[] begin, long[] end);
}
