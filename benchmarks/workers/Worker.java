import static tandem.Argument.in;
import static tandem.Argument.out;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.DoubleStream;
import tandem.*;

/** The 32-bit jobs through Tandem's Java interface. The protocol is in benchmarks/README.md. */
public final class Worker {
  private final Engine engine;
  private final String job;
  private final int outputs;
  private final List<DeviceArray> resident = new ArrayList<>();
  private final Object hostOutput;
  /** Primitive arrays, or DeviceArrays. */
  private final Object a, b, c;

  private final Callable<Object> call;

  private Worker(Engine engine, String[] task) throws IOException {
    this.engine = engine;
    job = task[1];
    outputs = Integer.parseInt(task[6]);
    boolean real = task[2].equals("f32");
    hostOutput = real ? new float[outputs] : new int[outputs];
    a = placed(read("a", real, Integer.parseInt(task[4])), task[3]);
    b = placed(read("b", real, Integer.parseInt(task[5])), task[3]);
    c = placed(hostOutput, task[3]);
    call = callForJob();
  }

  private Callable<Object> callForJob() throws IOException {
    int width = (int) Math.sqrt(outputs);
    Kernel kernel = compile(job.equals("stencil") ? "heat" : job.equals("haversine") ? job : "vector_add");
    Query sums = Query.from(a, b).map(Type.FLOAT, "2 * x + y");
    Query products = Query.from(a, b).filter("y > 0").map(Type.FLOAT, "x * y");
    Query negative = Query.from(a).filter("x < 0");
    return switch (job) {
      case "add" -> () -> engine.run(kernel, Grid.of(outputs), in(a).perItem(), in(b).perItem(), out(c).perItem());
      case "add_undeclared" -> () -> engine.run(kernel, Grid.of(outputs), in(a), in(b), out(c));
      case "haversine" -> () ->
          engine.run(kernel, Grid.of(outputs), in(a).perItem().halo(1), in(b).perItem().halo(1), out(c).perItem());
      case "stencil" -> () ->
          engine.run(kernel, Grid.of(width, outputs / width), in(a).perRow(width).halo(1), out(c).perRow(width));
      case "transform" -> () -> {
        engine.copy(sums, c);
        return null;
      };
      case "sum" -> () -> engine.sum(a);
      case "pipeline" -> () -> engine.sum(products);
      case "min_max" -> () -> {
        Runner.Extremes found = engine.minMax(a).orElseThrow();
        return found.max().floatValue() - found.min().floatValue();
      };
      case "random" -> () -> engine.randomUniform(c, 1);
      case "normal" -> () -> engine.randomNormal(c, 1);
      case "count_if" -> () -> engine.count(negative);
      case "copy_if" -> () -> engine.copy(negative, c);
      case "collect" -> () -> {
        int[] kept = engine.collect(negative, int[]::new);
        return kept.length == 0 ? 0 : kept.length + (long) kept[kept.length - 1];
      };
      case "scan" -> () -> engine.inclusiveScan(a, c, Reduction.SUM);
      case "exclusive_scan" -> () -> engine.exclusiveScan(a, c, 0, Reduction.SUM);
      case "histogram" -> () -> engine.histogram(a, c, -0x1p31, 0x1p31);
      case "sort" -> () -> engine.sort(c);
      case "sort_by_key" -> () -> engine.sort(b, c, false);
      case "fill" -> () -> engine.fill(c, 7);
      case "iota" -> () -> engine.iota(c, 0);
      default -> null;
    };
  }

  /** Restores what a sort has sorted. */
  private void before() {
    if (job.equals("sort")) engine.copy(a, c);
    if (!job.equals("sort_by_key")) return;
    engine.copy(a, b);
    engine.iota(c, 0);
  }

  private String time(double seconds) throws Exception {
    long end = System.nanoTime() + (long) (seconds * 1e9);
    DoubleStream.Builder times = DoubleStream.builder();
    do {
      before();
      long start = System.nanoTime();
      call.call();
      times.add((System.nanoTime() - start) * 1e-9);
    } while (System.nanoTime() < end);
    return String.join(" ", times.build().mapToObj(Double::toString).toList());
  }

  private Object callAndSave() throws Exception {
    if (hostOutput instanceof float[] reals) Arrays.fill(reals, 0);
    if (hostOutput instanceof int[] integers) Arrays.fill(integers, 0);
    if (c instanceof DeviceArray array) array.copyFrom(hostOutput);
    before();
    Object result = call.call();
    if (c instanceof DeviceArray array) array.copyTo(hostOutput);
    ByteBuffer bytes = ByteBuffer.allocate(4 * outputs).order(ByteOrder.nativeOrder());
    if (hostOutput instanceof float[] reals) bytes.asFloatBuffer().put(reals);
    if (hostOutput instanceof int[] integers) bytes.asIntBuffer().put(integers);
    Files.write(Path.of("out"), bytes.array());
    return result instanceof Number number ? number.doubleValue() : 0;
  }

  private Kernel compile(String name) throws IOException {
    return engine.compile(Files.readString(Path.of("kernels", name + ".cl")), name);
  }

  private Object placed(Object values, String place) {
    if (place.equals("host")) return values;
    resident.add(DeviceArray.of(engine, values));
    return resident.get(resident.size() - 1);
  }

  private static Object read(String name, boolean real, int count) throws IOException {
    try (FileChannel file = FileChannel.open(Path.of(name))) {
      ByteBuffer bytes = file.map(FileChannel.MapMode.READ_ONLY, 0, 4L * count).order(ByteOrder.nativeOrder());
      Object values = real ? new float[count] : new int[count];
      if (values instanceof float[] reals) bytes.asFloatBuffer().get(reals);
      if (values instanceof int[] integers) bytes.asIntBuffer().get(integers);
      return values;
    }
  }

  public static void main(String[] arguments) throws Exception {
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in));
    try (Engine engine = new Engine()) {
      Worker worker = null;
      System.out.println("ready");
      for (String line; (line = commands.readLine()) != null; ) {
        String[] words = line.split(" ");
        System.out.println(switch (words[0]) {
          case "prepare" -> {
            worker = words[2].endsWith("32") && !words[3].equals("pinned") ? new Worker(engine, words) : null;
            yield worker != null && worker.call != null ? "ready" : "lacks";
          }
          case "time" -> worker.time(Double.parseDouble(words[1]));
          case "check" -> worker.callAndSave();
          default -> {
            if (worker != null) worker.resident.forEach(DeviceArray::close);
            worker = null;
            System.gc();
            yield "";
          }
        });
      }
    }
  }
}
