// black_scholes.cl: functions for an algorithm to call, on a European call option.
// Needs: OpenCL C 1.1, no extensions.
float normal_cdf(float x) { return erfc(-x * M_SQRT1_2_F) / 2; }

float call_price(float spot, float strike, float years, float rate, float volatility) {
  const float spread = volatility * sqrt(years);
  const float d = (log(spot / strike) + rate * years) / spread + spread / 2;
  return spot * normal_cdf(d) - strike * exp(-rate * years) * normal_cdf(d - spread);
}

// What it pays, in today's money, if the market moves by `shock` standard deviations.
float call_payoff(float spot, float strike, float years, float rate, float volatility, float shock) {
  const float spread = volatility * sqrt(years);
  return fdim(spot * exp(spread * (shock - spread / 2)), strike * exp(-rate * years));
}
