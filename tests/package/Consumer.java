import static tandem.Argument.inout;

import java.util.Arrays;
import java.util.stream.IntStream;
import tandem.*;

/** The main job, through nothing but what the jar holds. It needs two devices. */
public class Consumer {
  private static final String SOURCE = "kernel void twice(global int* x) { x[get_global_id(0)] *= 2; }";

  public static void main(String[] arguments) {
    int[] x = IntStream.range(0, 100_003).toArray();
    int[] expected = Arrays.stream(x).map(value -> 2 * value).toArray();

    try (Engine engine = new Engine();
        Kernel twice = engine.compile(SOURCE, "twice")) {
      Report report = engine.withSplit(1, 1).run(twice, Grid.of(x.length), inout(x));

      if (!Arrays.equals(x, expected)) throw new AssertionError("A result is wrong.");
      if (report.devices().stream().filter(device -> device.items() > 0).count() != 2)
        throw new AssertionError("A device was idle.");
    } catch (DeviceException error) {
      System.err.println(error.getMessage());
      System.exit(1);
    }
  }
}
