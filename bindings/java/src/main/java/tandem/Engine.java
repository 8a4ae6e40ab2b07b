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
   * @param inPlace lets devices that share the host's memory work on arrays where they lie
   * @param inferReaches works out from the source the reaches that a launch does not declare
   * @param lenient runs a launch that fails a check whole on one device, as a driver would
   * @param optimise fuses and specialises kernels, and tunes work-groups; no result changes
   */
  public record Options(
      long deviceMemoryBudget,
      int maxCpuThreads,
      boolean spareBattery,
      boolean diskCache,
      boolean inPlace,
      boolean inferReaches,
      boolean lenient,
      boolean optimise) {
    public Options(long deviceMemoryBudget, int maxCpuThreads, boolean spareBattery, boolean diskCache) {
      this(deviceMemoryBudget, maxCpuThreads, spareBattery, diskCache, true, true, false, true);
    }
  }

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
    call.put(options.spareBattery).put(!options.diskCache).put(!options.inPlace).put(!options.inferReaches);
    Reply reply = call.put(options.lenient).put(!options.optimise).send(Call.Operation.CREATE_ENGINE);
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
    try (Program program = build(source, buildOptions)) {
      return program.kernel(name);
    }
  }

  /** Builds a source once for all its kernels, and returns when the first device has succeeded. */
  public Program build(String source) {
    return build(source, "");
  }

  public Program build(String source, String buildOptions) {
    return build(source, device -> buildOptions);
  }

  /** Gives each device its own build options. */
  public Program build(String source, java.util.function.Function<Device, String> buildOptions) {
    List<String> each = devices().stream().map(buildOptions).toList();
    try (Call call = new Call()) {
      call.put(this, handle).put(source).put(each, (options, to) -> to.put(options));
      return new Program(call.send(Call.Operation.BUILD));
    }
  }

  /** Checks a launch, runs nothing, and says how it would be cut and what a piece touches. */
  public String explain(Kernel kernel, Grid grid, Object... arguments) {
    try (Call call = new Call()) {
      Argument.writeLaunch(kernel, grid, arguments, call.put(this, handle));
      return call.sendAndWait(Call.Operation.EXPLAIN).text();
    }
  }

  /** Waits for the commands so far, and throws the first error that nothing else has reported. */
  public void finish() {
    try (Call call = new Call()) {
      call.put(this, handle).sendAndWait(Call.Operation.FINISH);
    }
  }

  /** Waits for the queued commands, unless another thread is in a run, which then does that. */
  @Override
  public void close() {
    handle.close();
  }

  @Override
  Handle handle() {
    return handle;
  }
}
