package tandem;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import tandem.Call.Operation;

/**
 * Runs kernels and algorithms: an {@link Engine}, or one seen with options, as in {@code
 * engine.withSplit(1, 3).run(...)}. All but {@code enqueue}, {@code enqueueCopy} and {@code submit} wait.
 *
 * <p>An output is a primitive array, a buffer or a DeviceArray. A source is one of those, or a
 * {@link Query}.
 */
public abstract class Runner {
  /** The least and greatest element, and where each first occurs. */
  public record Extremes(Number min, Number max, long minPosition, long maxPosition) {}

  private final Settings settings;

  Runner() {
    this(new Settings());
  }

  private Runner(Settings settings) {
    this.settings = settings;
  }

  /** One fixed weight for each device, in place of measured shares. */
  public Runner withSplit(double... weights) {
    return with(changed -> changed.split = Arrays.stream(weights).boxed().toList());
  }

  /** Runs on this one of the engine's devices and no other, even if it fails. */
  public Runner withDevice(int position) {
    return with(changed -> changed.device = List.of(Data.notNegative(position)));
  }

  /** Checks the declared reaches against an undeclared run first. Slow. */
  public Runner withVerify() {
    return with(changed -> changed.verify = true);
  }

  /** Lets no device touch the caller's memory, so that any that hangs can be abandoned. */
  public Runner withIsolation() {
    return with(changed -> changed.isolate = true);
  }

  public Runner withControl(Control control) {
    return with(changed -> {
      changed.control = control;
      changed.tracksProgress = true;
    });
  }

  /** Hands over each report, including those of the algorithms that return a value. */
  public Runner withReports(Consumer<Report> listener) {
    return with(changed -> changed.listener = listener);
  }

  /** Adds each report's timeline to the trace. */
  public Runner withTrace(RunTrace trace) {
    return with(changed -> changed.trace = trace);
  }

  /** Each argument is an {@link Argument}, a primitive number, a {@link Sampler}, or null for a null buffer. */
  public Report run(Kernel kernel, Grid grid, Object... arguments) {
    return report(Operation.RUN, call -> Argument.writeLaunch(kernel, grid, arguments, call));
  }

  /**
   * The same without waiting. The launch is checked at once. Until it has ended, leave its primitive
   * arrays and buffers alone. Commands behave as if they ran in the order of their calls.
   */
  public Event enqueue(Kernel kernel, Grid grid, Object... arguments) {
    return queue(Operation.ENQUEUE, call -> Argument.writeLaunch(kernel, grid, arguments, call));
  }

  /** Copies between primitive arrays, buffers and DeviceArrays of one type and length, without waiting. */
  public Event enqueueCopy(Object from, Object to) {
    Data source = Data.of(from);
    Data target = Data.of(to).writable();
    return queue(Operation.ENQUEUE_COPY, c -> target.signedAs(source).writeTo(source.signedAs(target).writeTo(c)));
  }

  /**
   * {@link #enqueue}, with a future in place of the event. Cancelling the future stops the launch, by
   * cancelling this runner's Control if it has one.
   */
  public CompletableFuture<Report> submit(Kernel kernel, Grid grid, Object... arguments) {
    Control control = settings.control != null ? settings.control : new Control();
    Runner stoppable = with(changed -> changed.control = control);
    CompletableFuture<Report> future = stoppable.enqueue(kernel, grid, arguments).future();
    future.whenComplete((report, error) -> {
      if (future.isCancelled()) {
        control.cancel();
      }
    });
    return future;
  }

  public Number sum(Object source) {
    return reduce(source, Reduction.SUM);
  }

  /** Has the same bits under any split. An integer sum that does not fit the elements' type is refused. */
  public Number reduce(Object source, Operator operator) {
    Reply reply = compute(Operation.REDUCE, call -> write(operator, Query.write(source, call)));
    return finish(reply.number(), reply);
  }

  public long count(Query source) {
    Reply reply = compute(Operation.COUNT, call -> Query.write(source, call));
    return finish(reply.integer(), reply);
  }

  /** NaNs are passed over. Empty if that leaves no element. */
  public Optional<Extremes> minMax(Object source) {
    Reply in = compute(Operation.MIN_MAX, call -> Query.write(source, call));
    Extremes found = in.flag() ? new Extremes(in.number(), in.number(), in.integer(), in.integer()) : null;
    return finish(Optional.ofNullable(found), in);
  }

  /** Copies the elements, in order, to the front of the output, and returns how many. */
  public long copy(Object source, Object output) {
    Reply reply = compute(Operation.COPY, call -> write(source, output, call));
    return finish(reply.integer(), reply);
  }

  /** The elements, in order, in a new primitive array of their type: {@code collect(query, float[]::new)}. */
  public <T> T collect(Object source, IntFunction<T> newArray) {
    Query query = Query.of(source);
    Type type = query.type();
    T empty = newArray.apply(0);
    if (Data.of(empty).type().signed() != type.signed()) {
      throw new ArgumentException(
          "The elements are of " + type + ", which a " + Type.nameOf(empty) + " does not hold. Map them to its type.");
    }
    Reply reply = compute(Operation.COLLECT, call -> Query.write(query, call).put(type.size));
    long address = reply.integer();
    try {
      long count = finish(reply.integer(), reply);
      if (count > Integer.MAX_VALUE) {
        throw new ArgumentException("No Java array holds " + count + " elements. Copy them to a DeviceArray.");
      }
      T result = newArray.apply((int) count);
      Data target = output(result);
      if (target.place() == Data.Place.ARRAY || target.bytes() != count * type.size) {
        throw new ArgumentException(
            "collect needs a primitive array of the length that it asks for. Pass float[]::new.");
      }
      Data.copy(Data.atAddress(address, target.bytes()), target);
      return result;
    } finally {
      new Call().put(address).send(Operation.FREE_MEMORY);
    }
  }

  /** c = a * b, where a is m x k and b is k x n. All are of floats or of doubles, row by row. Needs CLBlast. */
  public Report gemm(Object a, Object b, Object c, long m, long n, long k) {
    return gemm(a, b, c, m, n, k, 1, 0);
  }

  /** c = alpha * a * b + beta * c. */
  public Report gemm(Object a, Object b, Object c, long m, long n, long k, double alpha, double beta) {
    return report(Operation.GEMM, call -> {
      call.put(List.of(Data.numbers(a), Data.numbers(b), output(c)), Data::writeTo);
      call.put(Data.notNegative(m)).put(Data.notNegative(n)).put(Data.notNegative(k)).put(alpha).put(beta);
    });
  }

  /** output[i] combines source[0] to source[i], in the output's type. */
  public Report inclusiveScan(Object source, Object output, Operator operator) {
    return report(Operation.SCAN, c -> write(operator, write(source, output, c)).put(true));
  }

  /** output[i] combines the initial value and the elements before i. */
  public Report exclusiveScan(Object source, Object output, Number initial, Operator operator) {
    Consumer<Call> request = c -> Type.write(initial, write(operator, write(source, output, c)).put(false));
    return report(Operation.SCAN, request);
  }

  /** Cuts [low, high) into one equal bin for each of the counts, which are integers. */
  public Report histogram(Object source, Object counts, double low, double high) {
    return report(Operation.HISTOGRAM, c -> write(source, counts, c).put(low).put(high));
  }

  /** In place and stable. NaNs are greater than every number. */
  public Report sort(Object keys) {
    return sort(keys, null, false);
  }

  /** Each of the values, unless they are null, follows its key. */
  public Report sort(Object keys, Object values, boolean descending) {
    List<Data> arrays = values == null ? List.of(output(keys)) : List.of(output(keys), output(values));
    return report(Operation.SORT, call -> call.put(arrays, Data::writeTo).put(descending));
  }

  public Report fill(Object output, Number value) {
    return report(Operation.FILL, call -> Type.write(value, output(output).writeTo(call)));
  }

  /** output[i] = first + i. */
  public Report iota(Object output, Number first) {
    return report(Operation.IOTA, call -> Type.write(first, output(output).writeTo(call)));
  }

  /** Any value of an integer type, or one in [0, 1). Each depends on the seed and its position. */
  public Report randomUniform(Object output, long seed) {
    return report(Operation.RANDOM_UNIFORM, call -> output(output).writeTo(call).put(seed));
  }

  public Report randomNormal(Object output, long seed) {
    return report(Operation.RANDOM_NORMAL, call -> output(output).writeTo(call).put(seed));
  }

  abstract Handle handle();

  private Runner with(Consumer<Settings> change) {
    Settings changed = settings.copy();
    change.accept(changed);
    Runner parent = this;
    return new Runner(changed) {
      @Override
      Handle handle() {
        return parent.handle();
      }
    };
  }

  private Reply send(Operation operation, Settings.Reporting reporting, Consumer<Call> request) {
    try (Call call = new Call()) {
      request.accept(settings.writeTo(call.put(this, handle())).put(reporting));
      return call.sendAndWait(operation);
    }
  }

  private Report report(Operation operation, Consumer<Call> request) {
    return settings.deliver(send(operation, settings.reporting(), request));
  }

  /** For an algorithm that returns a value. Read that from the reply, and then call {@link #finish}. */
  private Reply compute(Operation operation, Consumer<Call> request) {
    return send(operation, settings.isObserved() ? settings.reporting() : Settings.Reporting.NONE, request);
  }

  private <T> T finish(T result, Reply reply) {
    if (settings.isObserved()) {
      settings.deliver(reply);
    }
    return result;
  }

  private Event queue(Operation operation, Consumer<Call> request) {
    try (Call call = new Call().queued()) {
      request.accept(settings.writeTo(call.put(this, handle())).put(Settings.Reporting.NONE));
      if (settings.tracksProgress && settings.control != null) {
        call.loans().hold(settings.control.handle);
      }
      long address;
      try {
        address = call.send(operation).integer();
      } catch (TandemException error) {
        throw call.loans().causeOf(error);
      }
      return Event.of(address, call.takeLoans(), settings);
    }
  }

  private static Data output(Object array) {
    return Data.numbers(array).writable();
  }

  private static Call write(Object source, Object output, Call call) {
    return output(output).writeTo(Query.write(source, call));
  }

  private static Call write(Operator operator, Call call) {
    Operator.Custom custom = operator instanceof Operator.Custom given ? given : new Operator.Custom(Function.NONE, 0);
    custom.function().writeTo(call.put(operator == custom ? Reduction.SUM : (Reduction) operator));
    Type.write(custom.identity(), call);
    return call;
  }
}
