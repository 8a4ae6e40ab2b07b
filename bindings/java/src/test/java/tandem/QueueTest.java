package tandem;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static tandem.Argument.in;
import static tandem.Argument.inout;
import static tandem.Argument.out;
import static tandem.Argument.value;

import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.junit.Test;

/** Commands that are not waited for. */
public class QueueTest extends Fixture {
  private static Event increment(Runner runner, Object values, int count) {
    return runner.enqueue(kernel("slow_increment"), Grid.of(count), inout(values), 20);
  }

  // features: enqueue enqueue_copy array_part
  @Test
  public void commandsOnAnArrayAndItsPartsKeepTheirOrder() {
    int[] values = ints(N, i -> i);
    try (DeviceArray array = new DeviceArray(engine, Type.UINT, N);
        DeviceArray half = array.slice(N / 2, N / 2)) {
      engine.enqueueCopy(values, array);
      for (int step = 0; step < 50; step++) {
        increment(engine, half, N / 2);
      }
      increment(halves, half.slice(N / 4, N / 4), N / 4);
      engine.enqueueCopy(array, values);
      fails(ArgumentException.class, "end", () -> half.slice(1, N / 2));
    }
    engine.finish();

    assertArrayEquals(ints(N, i -> i + (i >= N / 2 ? 50 : 0) + (i >= 3 * N / 4 ? 1 : 0)), values);
  }

  @Test
  public void commandsAndRunsOnOverlappingPartsOfAPrimitiveArraySeeEachOther() {
    int[] values = new int[N];
    int[] expected = new int[N];
    for (int step = 0; step < 40; step++) {
      int first = step * 577 % (N - 1024);
      increment(halves, IntBuffer.wrap(values, first, 1024), 1024);
      for (int i = first; i < first + 1024; i++) {
        expected[i]++;
      }
      if (step % 10 == 0) {
        System.gc();
      }
    }

    assertEquals(40 * 1024, engine.sum(values));
    engine.finish();
    assertArrayEquals(expected, values);
  }

  @Test
  public void anArrayIsFreeAgainAsSoonAsALaterCallShowsThatItsCommandHasEnded() {
    int[] frame = new int[N];
    int[] result = new int[N];
    DeviceArray array = new DeviceArray(engine, Type.INT, N);
    for (int round = 1; round <= 100; round++) {
      Arrays.fill(frame, round);
      engine.enqueueCopy(frame, array);
      engine.enqueueCopy(array, result);

      array.copyFrom(frame); // It waits for both.

      assertEquals(round, result[N - 1]);
    }
  }

  @Test
  public void aCommandCopiesItsValuesAndKeepsItsBuffers() {
    ByteBuffer item = direct(8).putFloat(0, 1);
    float[] scale = {0, 0, 0, 2};
    DeviceArray sum = new DeviceArray(engine, Type.FLOAT, N);
    for (int step = 0; step < 3; step++, scale[3]++) {
      engine.enqueue(kernel("weigh"), Grid.of(1), inout(item), value(direct(8)), value(scale), (byte) 0);
      engine.enqueue(kernel("saxpy"), LINE, 1f, in(direct(4 * N).putFloat(0, 5)), inout(sum));
      System.gc();
    }
    engine.finish();

    assertEquals(2 * 3 * 4, item.getFloat(0), 0);
    assertEquals(15f, engine.sum(sum));
  }

  // features: async_event
  @Test
  public void aFuturesStagesSeeTheResultAndMayWaitForMoreOrCloseTheEngine() {
    Engine brief = new Engine();
    Kernel slow = brief.compile(source, "slow_increment");
    int[] values = new int[N];
    Event event = brief.withSplit(1, 1).enqueue(slow, LINE, inout(values), 2000);

    int seen = event.future().thenApply(report -> {
      int before = values[0];
      brief.submit(slow, LINE, inout(values), 1).join();
      brief.close();
      return before + values[0];
    }).join();

    assertEquals(1 + 2, seen);
    assertTrue(event.isDone());
    assertEquals(N / 2, event.report().devices().get(1).items());
  }

  // features: cancellation
  @Test
  public void cancellingAFutureStopsItsLaunch() {
    // Left alone, it would take many minutes.
    IntBuffer values = direct(4 << 23).asIntBuffer();
    try (Engine fresh = new Engine("", new Engine.Options(0, 0, false, false))) {
      CompletableFuture<Report> future = fresh.submit(
          fresh.compile(source, "slow_increment"), Grid.of(1 << 23).local(8), inout(values).perItem(), 1 << 16);

      assertTrue(future.cancel(true));
      fresh.finish();

      assertTrue(fresh.sum(values).intValue() < 1 << 23);
    }
  }

  @Test
  public void anErrorIsThrownByItsEventOrItsFutureOrElseOnceByFinish() {
    try (Control control = new Control()) {
      control.cancel();
      Runner cancelled = engine.withControl(control);

      assertThrows(CancelledException.class, increment(cancelled, direct(4 * N), N)::await);
      CompletableFuture<Report> future = increment(cancelled, direct(4 * N), N).future();
      assertTrue(assertThrows(CompletionException.class, future::join).getCause() instanceof CancelledException);
      engine.finish();
      increment(cancelled, direct(4 * N), N);
    }

    assertThrows(CancelledException.class, engine::finish);
    engine.finish();
    fails(ArgumentException.class, "converts nothing", () -> engine.enqueueCopy(new int[2], new float[2]));
  }
}
