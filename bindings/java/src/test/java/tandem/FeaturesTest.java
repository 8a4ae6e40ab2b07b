package tandem;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static tandem.Argument.in;
import static tandem.Argument.inout;
import static tandem.Argument.out;

import java.util.List;
import org.junit.Test;

/** Programs, options, reaches, images and matrix products. */
public class FeaturesTest extends Fixture {
  // features: program kernel_parameters
  @Test
  public void aProgramListsItsKernelsAndTakesOptionsForEachDevice() {
    String text = "__kernel void mark(__global int* a, __constant float4* unused) { a[get_global_id(0)] = K; }";
    int[] marks = new int[N];
    Kernel mark;
    try (Program program = engine.build(text, device -> "-DK=" + (device.index() + 1))) {
      assertEquals(List.of("mark"), program.kernelNames());
      fails(ArgumentException.class, "mark", () -> program.kernel("other"));
      mark = program.kernel("mark");
    }

    mark.waitUntilBuilt();
    halves.run(mark, LINE, out(marks), null);

    assertArrayEquals(ints(N, i -> i < N / 2 ? 1 : 2), marks);
    assertEquals(
        new Kernel.Parameter("unused", "constant", "float4", Type.FLOAT, 4, 16, true), mark.parameters().get(1));
  }

  // features: device trace
  @Test
  public void aRunOnOneDeviceIsDrawnAndTraced() {
    RunTrace trace = new RunTrace();
    Runner second = engine.withDevice(1).withTrace(trace);
    assertThrows(IllegalStateException.class, trace::toSvg);

    Report report = second.run(kernel("brighten"), LINE, inout(new int[N]));
    second.enqueue(kernel("rotate_left"), LINE, in(new int[N]), out(new int[N])).report();

    assertEquals(N, report.devices().get(1).items());
    assertTrue(trace.toJson().contains("brighten") && trace.toJson().contains("rotate_left"));
    assertTrue(trace.toSvg().contains("<svg"));
    assertTrue(trace.toTable().contains(report.devices().get(1).name()));
    fails(ArgumentException.class, "device", () -> engine.withDevice(2).sum(new int[N]));
  }

  // features: wrapping_halo explain
  @Test
  public void aWrappingHaloBringsOnlyTheElementFromTheOtherEnd() {
    int[] result = new int[N];
    Object[] arguments = {in(ints(N, i -> i)).perItem().wrappingHalo(1), out(result).perItem()};
    try (Engine copying = new Engine("", new Engine.Options(0, 0, false, true, false, false, false, true))) {
      Kernel rotate = copying.compile(source, "rotate_left");

      long bytesIn = copying.withSplit(1, 1).run(rotate, LINE, arguments).devices().get(1).bytesIn();

      assertArrayEquals(ints(N, i -> (i + 1) % N), result);
      assertTrue("" + bytesIn, bytesIn > 2 * N && bytesIn <= 4 * (N + 2));
      assertTrue(copying.explain(rotate, LINE, arguments).contains("declared"));
    }
  }

  // features: touches
  @Test
  public void aFunctionDeclaresAnyReachAndMayCollectGarbageOrThrow() {
    Argument values = in(ints(N, i -> i));
    int[] result = new int[N];
    Touches mirrored = (begin, end) -> {
      System.gc();
      return new long[] {N - end[0], N - begin[0]};
    };

    halves.run(kernel("reverse"), LINE, values.touches(mirrored), out(result).perItem());

    assertArrayEquals(ints(N, i -> N - 1 - i), result);
    assertThrows(ArithmeticException.class, () -> halves.run(
        kernel("reverse"), LINE, values.touches((begin, end) -> new long[1 / result[N - 1]]), out(result)));
    fails(ArgumentException.class, "pairs", () -> halves.enqueue(
        kernel("reverse"), LINE, values.touches((begin, end) -> new long[1]), out(result)).await());
  }

  // features: image sampler rgb_image bgra_image row_pitch
  @Test
  public void paddedRgbPixelsAreSampledIntoBgraOnes() {
    Argument rgb = in(new byte[] {(byte) 200, 20, 30, 99, 40, 50, 60}).image(ImageShape.of(1, 2, 3).rowPitch(4));
    byte[] pixels = new byte[8];
    Argument bgra = out(pixels).image(ImageShape.of(1, 2, 4).bgra());

    engine.run(kernel("tint"), Grid.of(1, 2), rgb, Sampler.NEAREST, bgra);
    assertArrayEquals(new byte[] {33, 22, (byte) 201, 1, 33, 22, (byte) 201, 1}, pixels);

    engine.run(kernel("tint"), Grid.of(1, 2), rgb, new Sampler(Sampler.Edge.CLAMP, false, false), bgra);
    assertEquals(3, pixels[0]);
  }

  // features: packed_pixels
  @Test
  public void anIntIsAUchar4OrAPixelOfAnImage() {
    int[] pixel = {0xF0203040};
    int[] result = new int[1];
    ImageShape argb = ImageShape.of(1, 1, 4).bgra().packed();

    engine.run(kernel("brighten"), Grid.of(1), inout(pixel));
    engine.run(kernel("tint"), Grid.of(1, 1), in(pixel).image(argb), Sampler.NEAREST, out(result).image(argb));

    assertEquals(0xF4233241, pixel[0]);
    assertEquals(0xF4243444, result[0]);
  }

  // features: collect
  @Test
  public void aQueryIsCollectedInANewArray() {
    Query small = Query.from(ints(N, i -> i)).filter("x < 3");

    assertArrayEquals(new int[] {0, 1, 2}, halves.collect(small, int[]::new));
    assertArrayEquals(new float[] {0, 0.5f, 1}, engine.collect(small.map(Type.FLOAT, "x * 0.5f"), float[]::new), 0);
    assertEquals(0, engine.collect(new long[0], long[]::new).length);
    fails(ArgumentException.class, "float[] does not hold", () -> engine.collect(small, float[]::new));
    fails(ArgumentException.class, "length", () -> engine.collect(small, count -> new int[1]));
  }

  // features: gemm
  @Test
  public void matricesAreMultiplied() {
    float[] c = {1, 1};

    engine.withDevice(0).gemm(new float[] {1, 2, 3, 4, 5, 6}, new float[] {1, 0, 2}, c, 2, 1, 3, 2, 10);

    assertArrayEquals(new float[] {24, 42}, c, 0);
  }
}
