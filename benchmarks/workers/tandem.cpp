// Every job through Tandem's C++ interface.
#include <algorithm>
#include <memory>
#include <tandem/gemm.hpp>
#include <tandem/tandem.hpp>

#include "great_circle.cl.hpp"
#include "workers/worker.hpp"

namespace bench {
namespace {

using tandem::Grid;

Call launch(tandem::Engine& engine, const Task& task, const SampleKernel& sample, const auto& a,
            const auto& b, auto& c) {
  using tandem::in, tandem::out;
  const tandem::Kernel kernel = engine.compile(sample.source, sample.name);
  kernel.wait_until_built();
  const std::size_t n = c.size();
  if (task.job == "add_undeclared") {
    return with_no_number([&, kernel, n] { engine.run(kernel, Grid{n}, in(a), in(b), out(c)); });
  }
  if (task.job == "stencil") {
    return with_no_number([&, kernel, n, w = task.width()] {
      engine.run(kernel, Grid{w, n / w}, in(a).per_row(w).halo(1), out(c).per_row(w));
    });
  }
  return with_no_number([&, kernel, n, halo = a.size() - n] {
    engine.run(kernel, Grid{n}, in(a).per_item().halo(halo), in(b).per_item().halo(halo),
               out(c).per_item());
  });
}

Call on_reals(tandem::Engine& engine, const Task& task, const auto& a, const auto& b, auto& c) {
  using tandem::zip;
  const std::string& job = task.job;
  if (const auto kernel = kernel_of(task)) return launch(engine, task, *kernel, a, b, c);
  if (job == "transform") {
    return with_no_number(
        [&, pairs = zip(a, b)] { tandem::transform(engine, pairs, c, "2 * x + y"); });
  }
  if (job == "sum") return [&] { return tandem::reduce(engine, a); };
  if (job == "pipeline") {
    return [&, products = zip(a, b).filter("y > 0").map("x * y")] {
      return tandem::reduce(engine, products);
    };
  }
  if (job == "min_max") {
    return [&] {
      const auto found = tandem::min_max(engine, a).value();
      return found.max - found.min;
    };
  }
  if (job == "random") return with_no_number([&] { tandem::random_uniform(engine, c, 1); });
  if (job == "normal") return with_no_number([&] { tandem::random_normal(engine, c, 1); });
  if (job == "track_length") {
    const auto leg =
        tandem::Function("great_circle_km(x, y, z, w)").define(tandem::cl_source::great_circle);
    return [&, legs = zip(a, b).adjacent().map(leg)] { return tandem::reduce(engine, legs); };
  }
#ifdef WITH_CLBLAST
  if (job == "gemm") {
    return with_no_number([&, w = task.width()] { tandem::gemm(engine, a, b, c, {w, w, w}); });
  }
#endif
  return {};
}

Call on_integers(tandem::Engine& engine, const std::string& job, const auto& a, auto& b, auto& c) {
  if (job == "count_if") return [&] { return tandem::count_if(engine, a, "x < 0"); };
  if (job == "copy_if") return [&] { return tandem::copy_if(engine, a, c, "x < 0"); };
  if (job == "scan") return with_no_number([&] { tandem::inclusive_scan(engine, a, c); });
  if (job == "exclusive_scan") return with_no_number([&] { tandem::exclusive_scan(engine, a, c); });
  if (job == "collect") {
    return [&, negative = tandem::from(a).filter("x < 0")] {
      return size_plus_last(tandem::collect(engine, negative));
    };
  }
  if (job == "histogram") {
    return with_no_number([&] { tandem::histogram(engine, a, c, -0x1p31, 0x1p31); });
  }
  if (job == "sort") return with_no_number([&] { tandem::sort(engine, c); });
  if (job == "sort_by_key") return with_no_number([&] { tandem::sort_by_key(engine, b, c); });
  if (job == "fill") return with_no_number([&] { tandem::fill(engine, c, 7); });
  if (job == "iota") return with_no_number([&] { tandem::iota(engine, c); });
  return {};
}

/// `Range` is a span or an Array.
template <class Range>
Work work_on(tandem::Engine& engine, const Task& task,
             const std::shared_ptr<std::array<Range, 3>>& arrays) {
  Work work;
  if constexpr (std::is_integral_v<typename Range::value_type>) {
    work.call = on_integers(engine, task.job, (*arrays)[0], (*arrays)[1], (*arrays)[2]);
  } else {
    work.call = on_reals(engine, task, (*arrays)[0], (*arrays)[1], (*arrays)[2]);
  }
  work.before = [&engine, &task, arrays] {
    auto& [a, b, c] = *arrays;
    if (task.job == "sort") tandem::transform(engine, a, c, "x");
    if (task.job != "sort_by_key") return;
    tandem::transform(engine, a, b, "x");
    tandem::iota(engine, c);
  };
  return work;
}

template <class T>
Work work_for(tandem::Engine& engine, Task& task) {
  const std::array host{task.array<T>(slot_a), task.array<T>(slot_b), task.array<T>(slot_out)};
  if (task.place == "host") {
    return work_on(engine, task, std::make_shared<std::array<std::span<T>, 3>>(host));
  }

  using Arrays = std::array<tandem::Array<T>, 3>;
  const auto arrays =
      std::make_shared<Arrays>(Arrays{{{engine, host[0]}, {engine, host[1]}, {engine, host[2]}}});
  Work work = work_on(engine, task, arrays);
  tandem::Array<T>& output = arrays->back();
  work.push_output = [&output, host] { std::ranges::copy(host[2], output.overwrite().begin()); };
  work.pull_output = [&output, host] { std::ranges::copy(output.read(), host[2].begin()); };
  if (task.place == "pinned") {
    work.call = [arrays, call = work.call] {
      // A write view drops the devices' copies, as if the host had made new inputs.
      for (const Slot slot : {slot_a, slot_b}) (void)(*arrays)[slot].write();
      const double number = call();
      (void)arrays->back().read();
      return number;
    };
  }
  return work;
}

}  // namespace

Prepare tandem_worker() {
  return [engine = std::make_shared<tandem::Engine>()](Task& task) -> std::optional<Work> {
    const Work work = task.with_type([&]<class T>(T) { return work_for<T>(*engine, task); });
    return work.call ? std::optional(work) : std::nullopt;
  };
}

}  // namespace bench
