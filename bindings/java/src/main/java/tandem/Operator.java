package tandem;

/** How a reduction or a scan combines two values: a {@link Reduction}, or a function. */
public sealed interface Operator permits Reduction, Operator.Custom {
  /** An associative function of x and y, and the value that leaves any other unchanged. */
  record Custom(Function function, Number identity) implements Operator {}

  static Operator of(String function, Number identity) {
    return new Custom(Function.of(function), identity);
  }
}
