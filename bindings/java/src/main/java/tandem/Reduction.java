package tandem;

/** The built-in ways to combine values, in the order of {@code tandem_reduction}. */
public enum Reduction implements Operator {
  SUM,
  MIN,
  MAX,
  OR,
  AND,
  XOR
}
