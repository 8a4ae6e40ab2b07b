// Prices a table of options by formula, then one of them by simulation, with no kernel written.
#include <fmt/format.h>

#include <cmath>
#include <cstdint>
#include <numbers>
#include <tandem/tandem.hpp>
#include <vector>

#include "black_scholes.cl.hpp"
#include "sample.hpp"

constexpr float rate = 0.02F;
constexpr float volatility = 0.3F;

static tandem::Function in_market(const char* formula) {
  return tandem::Function(formula)
      .with("rate", rate)
      .with("volatility", volatility)
      .define(tandem::cl_source::black_scholes);
}

static double price_on_host(double spot, double strike, double years) {
  const auto cdf = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
  const double spread = volatility * std::sqrt(years);
  const double d = (std::log(spot / strike) + rate * years) / spread + spread / 2;
  return spot * cdf(d) - strike * std::exp(-rate * years) * cdf(d - spread);
}

static void price_table(tandem::Engine& engine, std::size_t options) {
  const auto column = [&](std::uint64_t seed, float low, float high) {
    const auto draw = tandem::Function("mix(low, high, random_float(seed, i))");
    return tandem::collect(engine,
                           tandem::indices(options).map<float>(
                               draw.with("seed", seed).with("low", low).with("high", high)));
  };
  const std::vector<float> spot = column(1, 50, 150);
  const std::vector<float> strike = column(2, 50, 150);
  const std::vector<float> years = column(3, 0.25F, 5);

  std::vector<float> price(options);
  tandem::Report report;
  for (int run = 0; run < 10; ++run) {
    report = tandem::transform(engine, tandem::zip(spot, strike, years), price,
                               in_market("call_price(x, y, z, rate, volatility)"));
  }
  fmt::print("{} options by Black-Scholes, tenth run:\n{}\n", options, to_string(report));
  sample::check(options, [&](std::size_t i) {
    return std::abs(price[i] - price_on_host(spot[i], strike[i], years[i])) < 1e-3;
  });
}

/// No path is ever stored, and each depends only on its number, whichever device draws it.
static void simulate(tandem::Engine& engine, std::uint64_t paths) {
  const float total = tandem::transform_reduce<float>(
      engine, tandem::indices(paths),
      in_market("call_payoff(100, 110, 1, rate, volatility, random_normal_float(2024, i))"));
  const double estimate = total / static_cast<double>(paths);
  const double exact = price_on_host(100, 110, 1);
  fmt::print("One option over {} paths: {:.4f}, against {:.4f} by formula.\n", paths, estimate,
             exact);
  // A path's payoff has a standard deviation of about 18.
  sample::check(1, [&](std::size_t) { return std::abs(estimate - exact) < 90 / std::sqrt(paths); });
}

static void option_pricing(std::size_t options) {
  tandem::Engine engine;
  price_table(engine, options);
  simulate(engine, 16 * std::uint64_t{options});
}

int main(int argc, char** argv) {
  return sample::start(argc, argv, "OPTIONS", 1 << 24, option_pricing);
}
