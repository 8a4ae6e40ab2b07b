package tandem;

/** The kernel does not keep a declared reach. */
public final class VerifyException extends TandemException {
  private static final long serialVersionUID = 1;

  VerifyException(String message) {
    super(message);
  }
}
