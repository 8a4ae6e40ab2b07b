package tandem;

import java.util.List;

/** One kernel, for the engine that compiled it. */
public final class Kernel implements AutoCloseable {
  /**
   * One of a kernel's parameters. Its type is that of the value, or of what the pointer points to.
   *
   * @param kind "value", "global", "constant", "local", "image2d", "image3d", "other_image",
   *     "sampler" or "unsupported"
   * @param type BYTES unless it is a number or a vector
   * @param size in bytes, or 0 if that is not known
   */
  public record Parameter(
      String name, String kind, String typeName, Type type, int lanes, long size, boolean readOnly) {}

  final Handle handle;
  private final String name;
  private final List<Parameter> parameters;

  Kernel(String name, Reply in) {
    this.name = name;
    handle = new Handle(this, in.integer(), Call.Operation.FREE_KERNEL);
    parameters = in.list(
        () -> new Parameter(in.text(), in.text(), in.text(), in.type(), (int) in.integer(), in.integer(), in.flag()));
  }

  public String name() {
    return name;
  }

  public List<Parameter> parameters() {
    return parameters;
  }

  /** Wakes every device and waits for its build. Runs need not: devices join them when ready. */
  public void waitUntilBuilt() {
    try (Call call = new Call()) {
      call.put(this, handle).send(Call.Operation.WAIT_UNTIL_BUILT);
    }
  }

  @Override
  public void close() {
    handle.close();
  }
}
