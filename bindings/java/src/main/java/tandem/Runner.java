package tandem;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import tandem.Call.Operation;

/**
 * Runs kernels and algorithms: an {@link Engine}, or one seen with options, as in {@code
 * engine.withSplit(1, 3).run(...)}. All block.
 *
 * <p>An output is a primitive array, a buffer or a DeviceArray. A source is one of those, or a
 * {@link Query}.
 */
public abstract class Runner {
  /** The least and greatest element, and where each first occurs. */
  public record Extremes(Number min, Number max, long minPosition, long maxPosition) {}

  private final Settings settings;

  Runner() {
    this(new Settings(List.of(), false, false, null, report -> {}));
  }

  private Runner(Settings settings) {
    this.settings = settings;
  }

  /** One fixed weight for each device, in place of measured shares. */
  public Runner withSplit(double... weights) {
    Settings s = settings;
    List<Double> split = Arrays.stream(weights).boxed().toList();
    return with(new Settings(split, s.verify, s.isolate, s.control, s.listener));
  }

  /** Checks the declared reaches against an undeclared run first. Slow. */
  public Runner withVerify() {
    Settings s = settings;
    return with(new Settings(s.split, true, s.isolate, s.control, s.listener));
  }

  /** Lets no device touch the caller's memory, so that any that hangs can be abandoned. */
  public Runner withIsolation() {
    Settings s = settings;
    return with(new Settings(s.split, s.verify, true, s.control, s.listener));
  }

  public Runner withControl(Control control) {
    Settings s = settings;
    return with(new Settings(s.split, s.verify, s.isolate, control, s.listener));
  }

  /** Hands over each report, including those of the algorithms that return a value. */
  public Runner withReports(Consumer<Report> listener) {
    Settings s = settings;
    return with(new Settings(s.split, s.verify, s.isolate, s.control, listener));
  }

  /** Each argument is an {@link Argument}, a primitive number, or null for a null buffer. */
  public Report run(Kernel kernel, Grid grid, Object... arguments) {
    List<Object> list = Arrays.asList(arguments);
    return finish(send(Operation.RUN, c -> grid.writeTo(c.put(kernel, kernel.handle)).put(list, Argument::write)));
  }

  public Number sum(Object source) {
    return reduce(source, Reduction.SUM);
  }

  /** Has the same bits under any split. An integer sum that does not fit the elements' type is refused. */
  public Number reduce(Object source, Operator operator) {
    Reply reply = send(Operation.REDUCE, call -> write(operator, Query.write(source, call)));
    return finish(reply.number(), reply);
  }

  public long count(Query source) {
    Reply reply = send(Operation.COUNT, call -> Query.write(source, call));
    return finish(reply.integer(), reply);
  }

  /** NaNs are passed over. Empty if that leaves no element. */
  public Optional<Extremes> minMax(Object source) {
    Reply in = send(Operation.MIN_MAX, call -> Query.write(source, call));
    Extremes found = in.flag() ? new Extremes(in.number(), in.number(), in.integer(), in.integer()) : null;
    return finish(Optional.ofNullable(found), in);
  }

  /** Copies the elements, in order, to the front of the output, and returns how many. */
  public long copy(Object source, Object output) {
    Reply reply = send(Operation.COPY, call -> write(source, output, call));
    return finish(reply.integer(), reply);
  }

  /** output[i] combines source[0] to source[i], in the output's type. */
  public Report inclusiveScan(Object source, Object output, Operator operator) {
    return finish(send(Operation.SCAN, c -> write(operator, write(source, output, c)).put(true)));
  }

  /** output[i] combines the initial value and the elements before i. */
  public Report exclusiveScan(Object source, Object output, Number initial, Operator operator) {
    Consumer<Call> request = c -> Type.write(initial, write(operator, write(source, output, c)).put(false));
    return finish(send(Operation.SCAN, request));
  }

  /** Cuts [low, high) into one equal bin for each of the counts, which are integers. */
  public Report histogram(Object source, Object counts, double low, double high) {
    return finish(send(Operation.HISTOGRAM, c -> write(source, counts, c).put(low).put(high)));
  }

  /** In place and stable. NaNs are greater than every number. */
  public Report sort(Object keys) {
    return sort(keys, null, false);
  }

  /** Each of the values, unless they are null, follows its key. */
  public Report sort(Object keys, Object values, boolean descending) {
    List<Data> arrays = values == null ? List.of(output(keys)) : List.of(output(keys), output(values));
    return finish(send(Operation.SORT, call -> call.put(arrays, Data::writeTo).put(descending)));
  }

  public Report fill(Object output, Number value) {
    return finish(send(Operation.FILL, call -> Type.write(value, output(output).writeTo(call))));
  }

  /** output[i] = first + i. */
  public Report iota(Object output, Number first) {
    return finish(send(Operation.IOTA, call -> Type.write(first, output(output).writeTo(call))));
  }

  /** Any value of an integer type, or one in [0, 1). Each depends on the seed and its position. */
  public Report randomUniform(Object output, long seed) {
    return finish(send(Operation.RANDOM_UNIFORM, call -> output(output).writeTo(call).put(seed)));
  }

  public Report randomNormal(Object output, long seed) {
    return finish(send(Operation.RANDOM_NORMAL, call -> output(output).writeTo(call).put(seed)));
  }

  abstract Handle handle();

  private record Settings(
      List<Double> split,
      boolean verify,
      boolean isolate,
      Control control,
      Consumer<Report> listener) {}

  private Runner with(Settings changed) {
    Runner parent = this;
    return new Runner(changed) {
      @Override
      Handle handle() {
        return parent.handle();
      }
    };
  }

  private Reply send(Operation operation, Consumer<Call> request) {
    try (Call call = new Call()) {
      call.put(this, handle()).put(settings.split, (weight, to) -> to.put(weight.doubleValue()));
      call.put(settings.verify).put(settings.isolate);
      Control control = settings.control;
      request.accept(control == null ? call.put(0) : call.put(control, control.handle));
      return call.send(operation);
    }
  }

  private Report finish(Reply reply) {
    Report report = Report.read(reply);
    settings.listener.accept(report);
    return report;
  }

  private <T> T finish(T result, Reply reply) {
    finish(reply);
    return result;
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
