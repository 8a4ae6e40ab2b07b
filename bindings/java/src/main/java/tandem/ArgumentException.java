package tandem;

/** The caller's mistake, found before any of the caller's memory changed. */
public final class ArgumentException extends TandemException {
  private static final long serialVersionUID = 1;

  ArgumentException(String message) {
    super(message);
  }
}
