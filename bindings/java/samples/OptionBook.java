import java.util.Random;
import tandem.DeviceArray;
import tandem.Engine;
import tandem.Function;
import tandem.Query;
import tandem.Type;

/** Prices a book of European calls, and values it again under several shocks to volatility. */
public final class OptionBook {
  private static final String BLACK_SCHOLES =
      """
      float normal_cdf(float x) { return erfc(-x * M_SQRT1_2_F) / 2; }

      float call_price(float spot, float strike, float years, float rate, float volatility) {
        const float spread = volatility * sqrt(years);
        const float d = (log(spot / strike) + rate * years) / spread + spread / 2;
        return spot * normal_cdf(d) - strike * exp(-rate * years) * normal_cdf(d - spread);
      }
      """;

  private OptionBook() {}

  /** The one argument, if given, is the number of options. */
  public static void main(String[] arguments) {
    int count = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 1 << 23;
    float[] strikes = between(60, 140, count);
    float[] years = between(0.1f, 3, count);
    strikes[0] = 100; // At the money for a year, which is worth 10.4506 at 5% and 20% volatility.
    years[0] = 1;

    // The book is uploaded once. Each shock then moves only its total.
    try (Engine engine = new Engine();
        DeviceArray strike = DeviceArray.of(engine, strikes);
        DeviceArray term = DeviceArray.of(engine, years)) {
      Query book = Query.from(strike, term);

      float[] prices = new float[count];
      engine.withReports(report -> System.out.println(report.reason())).copy(priced(book, 0.2f), prices);
      if (Math.abs(prices[0] - 10.4506) > 1e-3) {
        throw new IllegalStateException("The first option came to " + prices[0] + ".");
      }

      for (float volatility : new float[] {0.1f, 0.2f, 0.3f, 0.4f}) {
        long start = System.nanoTime();
        float total = engine.sum(priced(book, volatility)).floatValue();
        System.out.printf("%,d options at %.0f%% volatility are worth %,.0f (%.1f ms)%n",
            count, 100 * volatility, total, (System.nanoTime() - start) / 1e6);
      }
    }
  }

  private static Query priced(Query book, float volatility) {
    Function price = Function.of("strike, years => call_price(100, strike, years, 0.05f, v)");
    return book.map(Type.FLOAT, price.define(BLACK_SCHOLES).with("v", volatility));
  }

  private static float[] between(float low, float high, int count) {
    Random random = new Random(Float.floatToIntBits(low));
    float[] values = new float[count];
    for (int i = 0; i < count; i++) {
      values[i] = random.nextFloat(low, high);
    }
    return values;
  }
}
