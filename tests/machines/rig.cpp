#include "machines/rig.hpp"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <stdexcept>
#include <thread>

#include "jobs.cl.hpp"

namespace machines {

using tandem::Grid;
using tandem::in;
using tandem::inout;
using tandem::out;
using tandem::Report;

Values some_values(std::size_t count, std::uint32_t seed) {
  Values values(count);
  for (std::uint32_t& value : std::span(values)) value = ++seed * 2654435761U;
  return values;
}

Values bumped(Values values) {
  for (std::uint32_t& value : std::span(values)) value = 3 * value + 1;
  return values;
}

testing::AssertionResult same(std::span<const std::uint32_t> actual,
                              std::span<const std::uint32_t> expected) {
  if (actual.size() != expected.size())
    return testing::AssertionFailure() << actual.size() << " elements, not " << expected.size();
  if (std::equal(actual.data(), actual.data() + actual.size(), expected.data()))
    return testing::AssertionSuccess();
  const auto [found, wanted] = std::ranges::mismatch(actual, expected);
  return testing::AssertionFailure()
         << "element " << found - actual.begin() << " is " << *found << ", not " << *wanted;
}

bool eventually(const std::function<bool()>& condition) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

Rig::Rig(const tandem::EngineOptions& options)
    : engine(options), program(engine.build(tandem::cl_source::jobs)) {}

Rig& Rig::wake() {
  program.kernel("job_bump").wait_until_built();
  return *this;
}

tandem::RunOptions Rig::evenly() const {
  return {.split = std::vector<double>(engine.devices().size(), 1)};
}

const tandem::DeviceReport& part_of(const Report& report, std::string_view name) {
  for (const tandem::DeviceReport& device : report.devices)
    if (device.name.find(name) != std::string::npos) return device;
  throw std::invalid_argument("the report has no device named " + std::string(name));
}

Report run_out(Rig& rig, Options options, std::size_t items) {
  const Values from = some_values(items);
  Values to = some_values(items, 99);
  Values expected = bumped(from);
  for (std::size_t i = 0; i < items; i += 7) expected[i] = to[i];

  Report report = rig.engine.run(rig.program.kernel("job_scale"), options, Grid{items},
                                 in(from).per_item(), out(to).per_item());

  EXPECT_TRUE(same(to, expected)) << to_string(report);
  return report;
}

Report run_inout(Rig& rig, Options options, std::size_t items) {
  Values values = some_values(items);
  const Values expected = bumped(values);

  Report report = rig.engine.run(rig.program.kernel("job_bump"), options, Grid{items},
                                 inout(values).per_item());

  EXPECT_TRUE(same(values, expected)) << to_string(report);
  return report;
}

Report run_undeclared(Rig& rig, Options options, std::size_t items) {
  Values values = some_values(items);
  const Values expected = bumped(values);

  Report report =
      rig.engine.run(rig.program.kernel("job_bump_mirrored"), options, Grid{items}, inout(values));

  EXPECT_TRUE(same(values, expected)) << to_string(report);
  return report;
}

Report run_reduced(Rig& rig, Options options, std::size_t items) {
  const Values values = some_values(items);
  Values bins(16, 5);
  Values expected = bins;
  for (const std::uint32_t value : values) ++expected[value % 16];

  Report report =
      rig.engine.run(rig.program.kernel("job_count"), options, Grid{items}, in(values).per_item(),
                     inout(bins).reduced(tandem::Reduction::sum));

  EXPECT_TRUE(same(bins, expected)) << to_string(report);
  return report;
}

Report run_appended(Rig& rig, Options options, std::size_t items) {
  Values values(items);
  std::iota(values.begin(), values.end(), 0U);
  Values list(items, 0);
  Values count{0};

  Report report = rig.engine.run(rig.program.kernel("job_keep_odd"), options, Grid{items},
                                 in(values).per_item(), out(list).appended(count), inout(count));

  Values times_listed(items, 0);
  for (const std::uint32_t value : std::span(list).first(items / 2)) ++times_listed[value % items];
  for (std::uint32_t& value : values) value %= 2;
  EXPECT_EQ(count[0], items / 2) << to_string(report);
  EXPECT_TRUE(same(times_listed, values)) << to_string(report);
  EXPECT_TRUE(same(std::span(list).subspan(items / 2), Values(items - items / 2, 0)));
  return report;
}

Report run_arrays(Rig& rig, Options options, std::size_t items) {
  const auto smeared = [](const Values& from) {
    Values to = from;
    for (std::size_t i = 1; i < from.size(); ++i) {
      to[i] += from[i - 1];
      to[i - 1] += from[i];
    }
    return to;
  };
  const Values values = some_values(items);
  tandem::Array<std::uint32_t> a(rig.engine, values);
  tandem::Array<std::uint32_t> b(rig.engine, items);
  const tandem::Kernel smear = rig.program.kernel("job_smear");

  rig.engine.run(smear, options, Grid{items}, in(a).per_item().halo(1), out(b).per_item());
  rig.engine.run(rig.program.kernel("job_bump"), options, Grid{items}, inout(b).per_item());
  Report report =
      rig.engine.run(smear, options, Grid{items}, in(b).per_item().halo(1), out(a).per_item());

  EXPECT_TRUE(same(a.read(), smeared(bumped(smeared(values))))) << to_string(report);
  return report;
}

// Its report begins with a piece, since nothing had to be chosen.
bool followed_a_plan(const tandem::Report& report) {
  return std::ranges::any_of(report.devices, [](const tandem::DeviceReport& device) {
    return !device.decisions.empty() && device.decisions.front().seconds == 0;
  });
}

void expect_no_leaks() {
  emulated::disarm();
  emulated::release_hangs();
  EXPECT_TRUE(eventually([] { return emulated::live_handles() == 0; }))
      << emulated::live_handles() << " OpenCL objects were never released";
}

std::string device_error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const tandem::DeviceError& error) {
    return error.what();
  }
  ADD_FAILURE() << "no DeviceError was thrown";
  return {};
}

}  // namespace machines
