package tandem;

/** A {@link Control} ended the run, or its input was to come from a command that failed. Outputs are incomplete. */
public final class CancelledException extends TandemException {
  private static final long serialVersionUID = 1;

  CancelledException(String message) {
    super(message);
  }
}
