package tandem;

/** A {@link Control} ended the run. Outputs are incomplete. */
public final class CancelledException extends TandemException {
  private static final long serialVersionUID = 1;

  CancelledException(String message) {
    super(message);
  }
}
