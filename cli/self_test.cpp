#include "cli/self_test.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <numeric>
#include <span>
#include <tandem/tandem.hpp>
#include <vector>

#include "bench_tests.cl.hpp"

namespace tandem::cli {
namespace {

using Words = std::vector<std::uint32_t>;

void require_same(std::span<const std::uint32_t> actual, const Words& expected) {
  const auto [found, wanted] = std::ranges::mismatch(actual, expected);
  if (wanted == expected.end()) return;
  throw Error(fmt::format("Element {} is {}, not {}.", found - actual.begin(), *found, *wanted));
}

/// What the kernel `add_neighbours` makes of `to`.
Words with_neighbours(std::span<const std::uint32_t> from, std::span<const std::uint32_t> to) {
  Words result(to.size());
  for (std::size_t i = 0; i < to.size(); ++i)
    result[i] = 3 * to[i] + (i > 0 ? from[i - 1] : 0) + (i + 1 < to.size() ? from[i + 1] : 0);
  return result;
}

/// Each test runs once on fresh data, compares every element with the host's result, and returns
/// the report of its last launch.
struct SelfTest {
  /// The output is part of a vector, so it begins and ends inside a cache line. What lies on either
  /// side of it must not change.
  [[nodiscard]] Report in_place(const RunOptions& options) const {
    constexpr std::size_t margin = 37;
    Words all(input.size() + 2 * margin, 7);
    const std::span to = std::span(all).subspan(margin, input.size());
    Words expected = all;
    std::ranges::copy(with_neighbours(input, to), expected.begin() + margin);
    Report report = add_neighbours(options, input, to);
    require_same(all, expected);
    return report;
  }

  [[nodiscard]] Report copied(const RunOptions& options) const {
    RunOptions isolated = options;
    isolated.isolate = true;
    return in_place(isolated);
  }

  [[nodiscard]] Report merged(const RunOptions& options) const {
    Words places(input.size());
    std::iota(places.rbegin(), places.rend(), 0U);
    std::ranges::rotate(places, places.begin() + std::ssize(places) / 3);
    Words to = input;
    Words expected = input;
    for (std::uint32_t i = 0; i < places.size(); ++i) expected[places[i]] += i;
    Report report = engine.run(kernel("scatter"), options, Grid{to.size()}, in(places), inout(to));
    require_same(to, expected);
    return report;
  }

  /// The second launch reads what the first left on the devices, across the cut between them.
  [[nodiscard]] Report resident(const RunOptions& options) const {
    Array<std::uint32_t> a(engine, input);
    Array<std::uint32_t> b(engine, input);
    add_neighbours(options, a, b);
    Report report = add_neighbours(options, b, a);
    const auto view = a.read();
    require_same({view.data(), view.size()}, with_neighbours(with_neighbours(input, input), input));
    return report;
  }

  [[nodiscard]] Report reduce(const RunOptions& options) const {
    auto [sum, report] = untyped::reduce(engine, options, detail::query_of(addends), {});
    require_same(Words{detail::unpack<std::uint32_t>(sum)},
                 {std::accumulate(addends.begin(), addends.end(), std::uint32_t{0})});
    return report;
  }

  [[nodiscard]] Report scan(const RunOptions& options) const {
    Words sums(input.size());
    Words expected(input.size());
    std::partial_sum(addends.begin(), addends.end(), expected.begin());
    Report report = tandem::inclusive_scan(engine, options, addends, sums);
    require_same(sums, expected);
    return report;
  }

  [[nodiscard]] Report sort(const RunOptions& options) const {
    Words keys = input;
    Report report = tandem::sort(engine, options, keys);
    require_same(keys, sorted_input);
    return report;
  }

  [[nodiscard]] Kernel kernel(const char* name) const {
    return engine.compile(cl_source::bench_tests, name);
  }

  template <class From, class To>
  Report add_neighbours(const RunOptions& options, const From& from, To& to) const {
    return engine.run(kernel("add_neighbours"), options, Grid{input.size()},
                      in(from).per_item().halo(1), inout(to).per_item());
  }

  Engine& engine;
  Words input;
  Words sorted_input;
  Words addends;  ///< Small enough for their sum to fit.
};

struct NamedTest {
  const char* name;
  Report (SelfTest::*run)(const RunOptions&) const;
};

constexpr NamedTest named_tests[] = {
    {"in_place", &SelfTest::in_place}, {"copied", &SelfTest::copied}, {"merged", &SelfTest::merged},
    {"resident", &SelfTest::resident}, {"reduce", &SelfTest::reduce}, {"scan", &SelfTest::scan},
    {"sort", &SelfTest::sort}};

/// The engine hides a failure by giving the work to another device, which a test must not let pass.
void require_work_from(const std::vector<std::size_t>& team, const Report& report) {
  for (const std::size_t d : team) {
    const DeviceReport& device = report.devices.at(d);
    if (!device.error.empty()) throw Error(fmt::format("{}: {}.", device.id, device.error));
    if (device.items == 0) throw Error(fmt::format("{} did no work.", device.id));
  }
}

Tree run_on(const std::vector<std::size_t>& team, const SelfTest& tests, const NamedTest& test) {
  const auto devices = tests.engine.devices();
  Tree result{{"name", test.name}, {"devices", Tree::array()}, {"items", tests.input.size()}};
  RunOptions options;
  options.split.resize(devices.size());
  for (const std::size_t d : team) {
    options.split[d] = 1;
    result["devices"].push_back(devices[d].id);
  }
  if (team.size() == 1) options = {.device = team.front()};
  try {
    require_work_from(team, (tests.*test.run)(options));  // This one builds and allocates.
    const Report report = (tests.*test.run)(options);
    require_work_from(team, report);
    result["seconds"] = report.seconds;
    for (const std::size_t d : team)
      result["bytes_copied"].push_back(report.devices[d].bytes_in + report.devices[d].bytes_out);
    result["error"] = "";
  } catch (const Error& error) {
    result["error"] = error.what();
  }
  return result;
}

}  // namespace

Tree run_self_tests(Engine& engine, std::size_t items) {
  SelfTest tests{engine, Words(items + 3)};  // No work-group size divides this.
  std::uint32_t next = 0;
  std::ranges::generate(tests.input, [&] { return ++next * 2654435761U; });
  tests.sorted_input = tests.input;
  std::ranges::sort(tests.sorted_input);
  for (const std::uint32_t word : tests.input) tests.addends.push_back(word >> 24U);

  std::vector<std::vector<std::size_t>> teams;
  for (std::size_t d = 0; d < engine.devices().size(); ++d) {
    teams.push_back({d});
    for (std::size_t other = 0; other < d; ++other) teams.push_back({other, d});
  }
  Tree results = Tree::array();
  for (const auto& team : teams) {
    for (const NamedTest& test : named_tests) results.push_back(run_on(team, tests, test));
  }
  return results;
}

}  // namespace tandem::cli
