package tandem;

import java.util.List;
import java.util.Map;

/**
 * A function of one element, in OpenCL C: {@code "a * x + y"}, {@code "p, r => p * exp(-r)"} or
 * {@code "v => { return v * v; }"}. Immutable.
 */
public final class Function {
  static final Function NONE = new Function(new byte[0], "", List.of(), List.of());

  private final byte[] text;
  private final String definitions;
  private final byte[] encodedDefinitions;
  private final List<Map.Entry<String, Number>> captures;
  private final List<Map.Entry<String, Data>> tables;

  private Function(byte[] text, String definitions, List<Map.Entry<String, Number>> captures,
      List<Map.Entry<String, Data>> tables) {
    this.text = text;
    this.definitions = definitions;
    encodedDefinitions = Call.encode(definitions);
    this.captures = captures;
    this.tables = tables;
  }

  public static Function of(String text) {
    if (text.isBlank()) {
      throw new ArgumentException("A function is empty. Give OpenCL C, such as \"2 * x\".");
    }
    return new Function(Call.encode(text), "", List.of(), List.of());
  }

  /** Lets the text use a value by name. Another value of the same type needs no new build. */
  public Function with(String name, Number value) {
    return new Function(text, definitions, Query.appended(captures, Map.entry(name, value)), tables);
  }

  /**
   * Lets the text read {@code name[k]} from a primitive array, a buffer or a DeviceArray, as it is
   * at each use. A {@code k} outside the table gives its first or last element.
   */
  public Function withTable(String name, Object elements) {
    return new Function(
        text, definitions, captures, Query.appended(tables, Map.entry(name, Data.numbers(elements))));
  }

  /** Puts OpenCL C before it: helper functions, constants, macros. */
  public Function define(String source) {
    return new Function(text, definitions + source + "\n", captures, tables);
  }

  void writeTo(Call call) {
    call.put(captures, (capture, to) -> Type.write(capture.getValue(), to.put(capture.getKey())));
    call.put(tables, (table, to) -> table.getValue().writeTo(to.put(table.getKey())));
    call.put(text).put(encodedDefinitions);
  }
}
