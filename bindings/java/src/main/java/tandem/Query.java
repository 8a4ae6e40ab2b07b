package tandem;

import java.util.ArrayList;
import java.util.List;

/**
 * A lazy sequence, which an algorithm computes inside its own kernel. It reads its arrays each time
 * it is used. Immutable.
 */
public final class Query {
  /** In the order of {@code tandem_step_kind}. */
  private enum Kind {
    MAP,
    FILTER,
    SKIP,
    TAKE,
    ADJACENT
  }

  private record Step(Kind kind, Type type, Function function, long count) {
    void writeTo(Call call) {
      function.writeTo(call.put(kind).put(type));
      call.put(count);
    }
  }

  private final List<Data> inputs;
  private final List<Step> steps;
  private final long indices;

  private Query(List<Data> inputs, List<Step> steps, long indices) {
    this.inputs = inputs;
    this.steps = steps;
    this.indices = indices;
  }

  /** Primitive arrays, buffers or DeviceArrays of one length. An element has a value from each. */
  public static Query from(Object... arrays) {
    List<Data> inputs = new ArrayList<>(arrays.length);
    for (Object array : arrays) {
      inputs.add(Data.numbers(array));
    }
    return new Query(inputs, List.of(), 0);
  }

  /** 0, 1, 2 and so on, as ulong, from no memory. */
  public static Query indices(long count) {
    return new Query(List.of(), List.of(), Data.notNegative(count));
  }

  public Query map(Type result, Function function) {
    return then(new Step(Kind.MAP, result, function, 0));
  }

  public Query map(Type result, String function) {
    return map(result, Function.of(function));
  }

  public Query filter(Function predicate) {
    return then(new Step(Kind.FILTER, Type.BYTES, predicate, 0));
  }

  public Query filter(String predicate) {
    return filter(Function.of(predicate));
  }

  /** This, {@link #take} and {@link #adjacent} come before any filter. */
  public Query skip(long count) {
    return then(new Step(Kind.SKIP, Type.BYTES, Function.NONE, Data.notNegative(count)));
  }

  public Query take(long count) {
    return then(new Step(Kind.TAKE, Type.BYTES, Function.NONE, Data.notNegative(count)));
  }

  /** Each element's values, then its successor's. */
  public Query adjacent() {
    return then(new Step(Kind.ADJACENT, Type.BYTES, Function.NONE, 0));
  }

  static Query of(Object source) {
    return source instanceof Query given ? given : from(source);
  }

  /** Of an element's first value. */
  Type type() {
    Type type = inputs.isEmpty() ? Type.ULONG : inputs.get(0).type();
    for (Step step : steps) {
      type = step.kind == Kind.MAP ? step.type : type;
    }
    return type;
  }

  static Call write(Object source, Call call) {
    Query query = of(source);
    return call.put(query.inputs, Data::writeTo).put(query.steps, Step::writeTo).put(query.indices);
  }

  static <T> List<T> appended(List<T> items, T last) {
    List<T> longer = new ArrayList<>(items.size() + 1);
    longer.addAll(items);
    longer.add(last);
    return longer;
  }

  private Query then(Step step) {
    return new Query(inputs, appended(steps, step), indices);
  }
}
