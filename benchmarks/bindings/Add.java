import static tandem.Argument.in;
import static tandem.Argument.out;

import java.util.Arrays;
import tandem.Engine;
import tandem.Grid;
import tandem.Kernel;
import tandem.Report;

/** See calls.py. */
public final class Add {
  public static void main(String[] arguments) {
    int items = Integer.parseInt(arguments[1]);
    float[] a = new float[items], b = new float[items], c = new float[items];
    Arrays.fill(a, 1);
    Arrays.fill(b, 2);
    StringBuilder times = new StringBuilder();

    try (Engine engine = new Engine();
        Kernel add = engine.compile(arguments[0], "vector_add")) {
      for (int call = Integer.parseInt(arguments[2]); call > 0; call--) {
        long start = System.nanoTime();
        Report report = engine.run(add, Grid.of(items), in(a).perItem(), in(b).perItem(), out(c).perItem());
        times.append((System.nanoTime() - start) * 1e-9).append(' ').append(report.seconds()).append('\n');
      }
    }
    System.out.print(times);
    System.exit(c[items - 1] == 3 ? 0 : 1);
  }
}
