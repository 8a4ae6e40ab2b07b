package tandem;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static tandem.Argument.in;
import static tandem.Argument.inout;
import static tandem.Argument.local;
import static tandem.Argument.out;
import static tandem.Argument.value;

import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.junit.Test;

public class TandemTest extends Fixture {
  private static volatile Object garbage;

  private static int recurse() {
    return recurse() + 1;
  }

  @Test
  public void aReportSaysWhatLimitedTheRunAndWhatWouldHelp() {
    Report report = engine.withVerify().run(kernel("saxpy"), LINE, 2f, in(new float[N]), inout(new float[N]).perItem());

    assertTrue(report.limit(), List.of("launch", "build", "transfer", "compute").contains(report.limit()));
    assertTrue(report.advice(), report.advice().contains("leave verify off"));
  }

  @Test
  public void devicesAreListedAndSelected() {
    assertEquals(2, engine.devices().size());
    assertEquals(Device.all(), engine.devices());
    assertEquals("CPU", engine.devices().get(1).kind());
    fails(ArgumentException.class, "абак\uD83E\uDDEE", () -> new Engine("абак\uD83E\uDDEE"));
  }

  @Test
  public void aStencilIsSplitAndReported() {
    int[] result = ints(N, i -> -1);

    Report report = halves.run(kernel("smooth"), Grid.of(64, 64),
        in(ints(N, i -> i)).perRow(64).halo(1), out(result).perRow(64));

    assertArrayEquals(ints(N, i -> i < 64 || i >= N - 64 ? -1 : 2 * i), result);
    assertEquals(N / 2, report.devices().get(1).items());
    assertEquals(engine.devices().get(1).id(), report.devices().get(1).id());
  }

  @Test
  public void anArrayPassedTwiceIsOneBuffer() {
    float[] values = {1, 2, 3};

    halves.run(kernel("saxpy"), Grid.of(3), 2f, in(values).perItem(), inout(values).perItem());

    assertArrayEquals(new float[] {3, 6, 9}, values, 0);
  }

  @Test
  public void buffersCountFromPositionToLimit() {
    IntBuffer from = IntBuffer.wrap(ints(10, i -> i)).position(2).slice().position(1).limit(4);
    IntBuffer to = direct(40).asIntBuffer().position(5).limit(8);

    halves.run(kernel("reverse"), Grid.of(3), in(from), out(to).perItem());

    assertEquals(IntBuffer.wrap(new int[] {0, 0, 0, 0, 0, 5, 4, 3, 0, 0}), to.clear());
  }

  @Test
  public void appendedAndReducedArgumentsAreJoined() {
    Argument values = in(ints(N, i -> i)).perItem();
    int[] found = new int[N / 2];
    int[] count = {0};
    int[] top = {0};

    halves.run(kernel("odd_ones"), LINE, values, out(found).appended(2, 1), inout(count));
    halves.run(kernel("largest"), LINE, values, inout(top).reduced(Reduction.MAX));

    Arrays.sort(found);
    assertArrayEquals(ints(N / 2, i -> 2 * i + 1), found);
    assertEquals(N - 1, top[0]);
  }

  @Test
  public void planesOffsetsNullsStructsAndVectorsArrive() {
    int[] planes = new int[2 * N];
    ByteBuffer item = direct(8).putFloat(0, 1).putInt(4, 1);
    ByteBuffer change = direct(8).putFloat(0, 0.5f).putInt(4, 2);

    halves.run(kernel("ids"), Grid.of(N - 64).offset(64), out(planes).perItem().planes(2, N), N, null);
    engine.run(kernel("weigh"), Grid.of(1), inout(item), value(change), value(new float[] {0, 0, 0, 4}), (byte) 3);

    assertArrayEquals(ints(2 * N, i -> i % N < 64 ? 0 : i < N ? i : N - i), planes);
    assertEquals(direct(8).putFloat(0, 6).putInt(4, 24), item);
  }

  @Test
  public void aDeviceArrayIsSeenThroughViewsThatStaySafe() {
    DeviceArray array = DeviceArray.of(engine, ints(N, i -> i));
    int[] result = new int[N];
    Runnable mirror = () -> halves.run(kernel("mirror"), LINE.local(16),
        inout(array).perItem(), out(new int[N / 16]).perGroup(1), local(Type.INT, 16));

    try (DeviceArray.View view = array.write(1, 1)) {
      view.bytes().putInt(-7);
      fails(ArgumentException.class, "view", mirror::run);
    }
    mirror.run();
    array.copyTo(result);
    IntBuffer kept;
    try (DeviceArray.View view = array.read(0, N)) {
      kept = view.bytes().asIntBuffer();
    }
    fails(ArgumentException.class, "matches", () -> array.copyTo(new float[N]));
    array.close();
    System.gc();

    assertArrayEquals(ints(N, i -> i == 14 ? -7 : i ^ 15), result);
    assertEquals(IntBuffer.wrap(result), kept);
    fails(IllegalStateException.class, "DeviceArray is closed", mirror::run);
  }

  // features: pipeline
  @Test
  public void queriesAreReducedCountedAndCopied() {
    int[] values = ints(N, i -> i);
    Query squares = Query.from(values, values)
        .filter(Function.of("x < limit").with("limit", 100))
        .map(Type.INT, Function.of("times(x, y)").define("#define times(a, b) a * b"));
    List<Report> reports = new ArrayList<>();
    int[] result = new int[100];

    assertEquals(99 * 100 * 199 / 6, halves.withReports(reports::add).sum(squares));
    assertEquals(1, reports.size());
    assertEquals(100, engine.count(squares));
    assertEquals(100, halves.copy(squares, result));
    assertArrayEquals(ints(100, i -> i * i), result);
    assertEquals(24.0, engine.reduce(new double[] {2, 3, 4}, Operator.of("x * y", 1)));
    assertEquals(new Runner.Extremes(0, N - 1, 0, N - 1), halves.minMax(values).orElseThrow());
    assertEquals(7L + 9, engine.sum(Query.indices(9).skip(3).take(3).adjacent().map(Type.LONG, "x + y")));
  }

  // features: lookup_table
  @Test
  public void aFunctionReadsItsTableAtEachUse() {
    int[] levels = {10, 20, 30};
    Query mapped = Query.from(ints(N, i -> i))
        .map(Type.INT, Function.of("levels[x - 1]").withTable("levels", levels));
    levels[1] = 25;

    assertArrayEquals(ints(N, i -> i < 2 ? 10 : i == 2 ? 25 : 30), halves.collect(mapped, int[]::new));
  }

  @Test
  public void scansSortsAndGeneratorsWriteTheirOutputs() {
    int[] values = new int[N];
    int[] result = new int[N];
    int[] counts = new int[2];
    float[] random = new float[N];

    halves.fill(values, 2);
    halves.inclusiveScan(values, result, Reduction.SUM);
    assertArrayEquals(ints(N, i -> 2 * i + 2), result);
    halves.exclusiveScan(values, result, 7, Reduction.SUM);
    assertArrayEquals(ints(N, i -> 2 * i + 7), result);
    halves.iota(values, 0);
    halves.sort(result, values, true);
    assertArrayEquals(ints(N, i -> N - 1 - i), values);
    engine.histogram(values, counts, -100, 100);
    assertArrayEquals(new int[] {0, 100}, counts);
    engine.randomUniform(random, 1);
    assertEquals(0.5, engine.sum(random).doubleValue() / N, 0.05);
    engine.randomNormal(random, 1);
    assertEquals(0, engine.sum(random).doubleValue() / N, 0.1);
  }

  @Test
  public void aBufferKeptPastItsViewCannotChangeTheArray() {
    DeviceArray array = new DeviceArray(engine, Type.INT, 2);
    int[] result = new int[2];
    DeviceArray.View view = array.write(0, 2);
    IntBuffer kept = view.bytes().asIntBuffer().put(0, 5);
    view.close();

    kept.put(1, 7);
    array.copyTo(result);

    assertThrows(IndexOutOfBoundsException.class, () -> view.bytes().putInt(0, 7));
    assertArrayEquals(new int[] {5, 0}, result);
    assertEquals(5, engine.sum(array));
  }

  @Test
  public void aValueIsKeptOrRefused() {
    fails(ArgumentException.class, "300 does not fit", () -> engine.fill(new byte[1], 300));
    fails(ArgumentException.class, "The sum", () -> engine.sum(ints(N, i -> 1 << 30)));
    assertEquals("18446744073709551615", engine.sum(Query.indices(1).map(Type.ULONG, "~x")).toString());
  }

  @Test
  public void mistakesNameTheirCause() {
    Kernel saxpy = kernel("saxpy");
    Argument y = inout(new float[N]);
    Class<ArgumentException> refused = ArgumentException.class;

    fails(BuildException.class, "oops", () -> engine.compile("__kernel void k() { oops; }", "k"));
    fails(refused, "double", () -> engine.run(saxpy, LINE, 2.0, y, y));
    fails(refused, "given int", () -> engine.run(saxpy, LINE, 2f, in(new int[N]), y));
    fails(refused, "bare float[]", () -> engine.run(saxpy, LINE, 2f, new float[N], y));
    fails(refused, "'x'", () -> engine.run(saxpy, LINE, 2f, in(new float[9]).perItem(), y));
    fails(refused, "negative", () -> engine.run(saxpy, Grid.of(-1), 2f, y, y));
    fails(refused, "float[][]", () -> in(new float[2][2]));
    fails(refused, "nativeOrder", () -> in(ByteBuffer.allocateDirect(8).asFloatBuffer()));
    fails(refused, "read-only", () -> out(direct(8).asFloatBuffer().asReadOnlyBuffer()));
    fails(VerifyException.class, "reverse", () -> halves.withVerify().run(kernel("reverse"), LINE,
        in(ints(N, i -> i)).perItem(), out(new int[N]).perItem()));
  }

  @Test
  public void garbageCollectionDuringRunsLeavesResultsRight() {
    CompletableFuture<Void> runs = CompletableFuture.runAsync(() -> {
      for (int round = 0; round < 5; round++) {
        int[] heap = ints(N, i -> i);
        IntBuffer buffer = direct(4 * N).asIntBuffer().put(0, heap);
        for (Object values : List.of(heap, buffer, DeviceArray.of(engine, heap))) {
          halves.run(kernel("slow_increment"), LINE.local(8), inout(values).perItem(), 2000);
          assertEquals(N * (N + 1) / 2, engine.sum(values));
        }
      }
    });

    while (!runs.isDone()) {
      garbage = new byte[1 << 16];
      System.gc();
    }

    runs.join();
  }

  // features: progress
  @Test
  public void aRunOutlivesItsClosedEngineUntilItIsCancelled() throws InterruptedException {
    Engine brief = new Engine();
    Kernel slow = brief.compile(source, "slow_increment");
    Control control = new Control();
    CompletableFuture<Report> run = CompletableFuture.supplyAsync(() -> brief.withControl(control)
        .run(slow, Grid.of(1 << 23).local(8), inout(direct(4 << 23)).perItem(), 1 << 16));
    while (control.progress() == 0 && !run.isDone()) {
      Thread.sleep(10);
    }

    brief.close();
    slow.close();
    System.gc();
    control.cancel();

    assertEquals(CancelledException.class, assertThrows(CompletionException.class, run::join).getCause().getClass());
    fails(IllegalStateException.class, "Engine is closed", brief::devices);
  }

  /** The JVM raises these from signals, for which drivers install handlers of their own. */
  @Test
  public void javasOwnExceptionsStillWorkAfterARun() {
    int zero = halves.sum(new int[N]).intValue();
    garbage = null;
    // The JVM learns of this one from SIGSEGV, which must not disturb the other signals' handlers.
    assertThrows(StackOverflowError.class, TandemTest::recurse);
    // A kernel's division by zero has no defined value, but must not trap.
    halves.copy(Query.from(new int[N]).map(Type.INT, "1000 / x"), new int[N]);

    assertThrows(ArithmeticException.class, () -> garbage = 1 / zero);
    assertThrows(NullPointerException.class, () -> garbage.hashCode());
  }
}
