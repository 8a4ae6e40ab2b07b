package tandem;

import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.junit.AfterClass;
import org.junit.BeforeClass;
import org.junit.function.ThrowingRunnable;

/** Needs two devices, which bindings/test provides. */
public abstract class Fixture {
  static final int N = 4096;
  static final Grid LINE = Grid.of(N);
  static String source;
  static Engine engine;
  static Runner halves;

  @BeforeClass
  public static void open() throws IOException {
    source = Files.readString(Path.of("../test_kernels.cl"));
    engine = new Engine();
    halves = engine.withSplit(1, 1);
  }

  @AfterClass
  public static void close() {
    engine.close();
  }

  static Kernel kernel(String name) {
    return engine.compile(source, name);
  }

  static int[] ints(int count, IntUnaryOperator formula) {
    return IntStream.range(0, count).map(formula).toArray();
  }

  static ByteBuffer direct(int bytes) {
    return ByteBuffer.allocateDirect(bytes).order(ByteOrder.nativeOrder());
  }

  static void fails(Class<? extends Exception> type, String words, ThrowingRunnable call) {
    String message = assertThrows(type, call).getMessage();
    assertTrue(message, message.contains(words));
  }
}
