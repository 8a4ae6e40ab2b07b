package tandem;

/** The base of Tandem's exceptions. Messages name the cause and the remedy. */
public class TandemException extends RuntimeException {
  private static final long serialVersionUID = 1;

  TandemException(String message) {
    super(message);
  }
}
