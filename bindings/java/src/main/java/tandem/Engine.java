package tandem;

import java.util.List;

/** A set of devices that run kernels together. Every method may be called from many threads. */
public final class Engine extends Runner implements AutoCloseable {
  /**
   * Limits on an engine.
   *
   * @param deviceMemoryBudget most bytes to allocate on each device; 0 means nine tenths
   * @param maxCpuThreads 0 means all
   * @param spareBattery leaves discrete GPUs asleep while the machine runs on battery
   * @param diskCache keeps binaries and profiles between processes
   */
  public record Options(
      long deviceMemoryBudget, int maxCpuThreads, boolean spareBattery, boolean diskCache) {}

  private final Handle handle;

  /** The devices that TANDEM_DEVICES selects, or else every usable one. */
  public Engine() {
    this("");
  }

  /** A comma-separated list of indices, ids, kinds or name parts; "-" before a term excludes. */
  public Engine(String selector) {
    this(selector, new Options(0, 0, false, true));
  }

  public Engine(String selector, Options options) {
    Call call = new Call().put(selector).put(Data.notNegative(options.deviceMemoryBudget));
    call.put(Data.notNegative(options.maxCpuThreads));
    Reply reply = call.put(options.spareBattery).put(!options.diskCache).send(Call.Operation.CREATE_ENGINE);
    handle = new Handle(this, reply.integer(), Call.Operation.FREE_ENGINE);
  }

  /** The devices in use, in the order of splits and reports. */
  public List<Device> devices() {
    try (Call call = new Call()) {
      return Device.read(call.put(this, handle).send(Call.Operation.DEVICES));
    }
  }

  public Kernel compile(String source, String name) {
    return compile(source, name, "");
  }

  public Kernel compile(String source, String name, String buildOptions) {
    try (Call call = new Call()) {
      call.put(this, handle).put(source).put(name).put(buildOptions);
      return new Kernel(call.send(Call.Operation.COMPILE).integer());
    }
  }

  /** Runs in progress on other threads still finish. */
  @Override
  public void close() {
    handle.close();
  }

  @Override
  Handle handle() {
    return handle;
  }
}
