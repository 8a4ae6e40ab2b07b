package tandem;

import java.util.List;

/** A source, built once for all its kernels. They stay usable after it is closed. */
public final class Program implements AutoCloseable {
  private final Handle handle;
  private final List<String> kernelNames;

  Program(Reply reply) {
    handle = new Handle(this, reply.integer(), Call.Operation.FREE_PROGRAM);
    kernelNames = reply.list(reply::text);
  }

  public List<String> kernelNames() {
    return kernelNames;
  }

  public Kernel kernel(String name) {
    try (Call call = new Call()) {
      return new Kernel(name, call.put(this, handle).put(name).send(Call.Operation.FIND_KERNEL));
    }
  }

  @Override
  public void close() {
    handle.close();
  }
}
