package tandem;

/** One kernel, for the engine that compiled it. */
public final class Kernel implements AutoCloseable {
  final Handle handle;

  Kernel(long address) {
    handle = new Handle(this, address, Call.Operation.FREE_KERNEL);
  }

  @Override
  public void close() {
    handle.close();
  }
}
