package tandem;

/** No device could build the source. The message holds each compiler's log. */
public final class BuildException extends TandemException {
  private static final long serialVersionUID = 1;

  BuildException(String message) {
    super(message);
  }
}
