package tandem;

/** There is no device, or every device failed. */
public final class DeviceException extends TandemException {
  private static final long serialVersionUID = 1;

  DeviceException(String message) {
    super(message);
  }
}
