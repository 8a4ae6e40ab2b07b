#include <cstring>
#include <new>
#include <optional>
#include <utility>

#include "bindings/c/boundary.hpp"
#include "tandem/gemm.hpp"
#include "tandem/untyped.hpp"

using namespace tandem;
using namespace tandem::c;
using untyped::Query;

namespace {

Value to_value(const tandem_number& number) {
  const HostType type = to_host_type(number.type, 0);
  return {{reinterpret_cast<const char*>(&number.as), type.size}, type};
}

tandem_number to_number(const Value& value) {
  tandem_number number{.type = static_cast<tandem_type>(value.type.scalar), .as = {.u64 = 0}};
  value.bytes.copy(reinterpret_cast<char*>(&number.as), sizeof number.as);
  return number;
}

Function to_function(const tandem_function& given) {
  Function function(required_text(given.text, "text"));
  if (!optional_text(given.definitions).empty()) {
    function.definitions.emplace_back(given.definitions);
  }
  for (const tandem_capture& capture : list_of(given.captures, given.capture_count, "captures")) {
    function.captures.push_back(
        {std::string(required_text(capture.name, "name")), to_value(capture.value)});
  }
  for (const tandem_table& table : list_of(given.tables, given.table_count, "tables")) {
    function.tables.push_back(
        {std::string(required_text(table.name, "name")), to_memory(table.elements, Direction::in)});
  }
  return function;
}

Operator to_operator(const tandem_operator* op) {
  if (!op) return {};
  if (!op->function.text) return to_reduction(op->reduction);
  return {to_function(op->function), to_value(op->identity)};
}

Query followed_by(const Query& query, const tandem_step& step) {
  switch (enumerator<tandem_step_kind>(step.kind, TANDEM_ADJACENT, "tandem_step_kind")) {
    case TANDEM_MAP:
      return query.map(to_function(step.function), to_host_type(step.type, 0));
    case TANDEM_FILTER:
      return query.filter(to_function(step.function));
    case TANDEM_SKIP:
      return query.skip(step.count);
    case TANDEM_TAKE:
      return query.take(step.count);
    default:
      return query.adjacent();
  }
}

Query to_query(const tandem_query* pointer) {
  const tandem_query& given = required(pointer, "query");
  const std::span inputs = list_of(given.inputs, given.input_count, "inputs");
  const auto load = [&](std::size_t k) { return Query::from(to_memory(inputs[k], Direction::in)); };
  Query query = inputs.empty() ? Query::indices(given.indices) : load(0);
  for (std::size_t k = 1; k < inputs.size(); ++k) query = query.zip(load(k));
  for (const tandem_step& step : list_of(given.steps, given.step_count, "steps")) {
    query = followed_by(query, step);
  }
  return query;
}

Memory to_output(const tandem_data& data) { return to_memory(data, Direction::out); }

}  // namespace

tandem_status tandem_reduce(tandem_engine* engine, const tandem_run_options* options,
                            const tandem_query* query, const tandem_operator* op,
                            tandem_number* total) {
  return reported(engine, options, [&](Engine& runner, const RunOptions& how) {
    tandem_number& result = required(total, "total");
    auto [value, report] = untyped::reduce(runner, how, to_query(query), to_operator(op));
    result = to_number(value);
    return std::move(report);
  });
}

tandem_status tandem_count(tandem_engine* engine, const tandem_run_options* options,
                           const tandem_query* query, uint64_t* count) {
  return reported(engine, options, [&](Engine& runner, const RunOptions& how) {
    std::uint64_t& result = required(count, "count");
    auto [value, report] = untyped::count(runner, how, to_query(query));
    result = value;
    return std::move(report);
  });
}

tandem_status tandem_min_max(tandem_engine* engine, const tandem_run_options* options,
                             const tandem_query* query, tandem_extremes* extremes) {
  return reported(engine, options, [&](Engine& runner, const RunOptions& how) {
    tandem_extremes& result = required(extremes, "extremes");
    auto [found, report] = untyped::min_max(runner, how, to_query(query));
    result = found ? tandem_extremes{true, to_number(found->min), to_number(found->max),
                                     found->min_position, found->max_position}
                   : tandem_extremes{};
    return std::move(report);
  });
}

tandem_status tandem_copy(tandem_engine* engine, const tandem_run_options* options,
                          const tandem_query* query, tandem_data output, uint64_t* count) {
  return reported(engine, options, [&](Engine& runner, const RunOptions& how) {
    auto [copied, report] = untyped::copy(runner, how, to_query(query), to_output(output));
    if (count) *count = copied;
    return std::move(report);
  });
}

tandem_status tandem_collect(tandem_engine* engine, const tandem_run_options* options,
                             const tandem_query* query,
                             void* (*allocate)(void* context, uint64_t count), void* context) {
  return reported(engine, options, [&](Engine& runner, const RunOptions& how) {
    if (!allocate) refuse_null("allocate");
    return untyped::collect(runner, how, to_query(query), [&](std::uint64_t count) {
      void* const room = allocate(context, count);
      if (!room && count != 0) throw std::bad_alloc();
      return room;
    });
  });
}

tandem_status tandem_inclusive_scan(tandem_engine* engine, const tandem_run_options* options,
                                    const tandem_query* query, tandem_data output,
                                    const tandem_operator* op) {
  return reported(engine, options, [&](Engine& runner, const RunOptions& how) {
    return untyped::scan(runner, how, to_query(query), to_output(output), untyped::Scan::inclusive,
                         to_operator(op));
  });
}

tandem_status tandem_exclusive_scan(tandem_engine* engine, const tandem_run_options* options,
                                    const tandem_query* query, tandem_data output,
                                    const tandem_number* initial, const tandem_operator* op) {
  return reported(engine, options, [&](Engine& runner, const RunOptions& how) {
    return untyped::scan(runner, how, to_query(query), to_output(output), untyped::Scan::exclusive,
                         to_operator(op),
                         initial ? std::optional(to_value(*initial)) : std::nullopt);
  });
}

tandem_status tandem_histogram(tandem_engine* engine, const tandem_run_options* options,
                               const tandem_query* query, tandem_data counts, double low,
                               double high) {
  return reported(engine, options, [&](Engine& runner, const RunOptions& how) {
    return untyped::histogram(runner, how, to_query(query), to_output(counts), low, high);
  });
}

tandem_status tandem_sort(tandem_engine* engine, const tandem_run_options* options,
                          tandem_data keys, const tandem_data* values, bool descending) {
  return reported(engine, options, [&](Engine& runner, const RunOptions& how) {
    std::optional<Memory> followers;
    if (values) followers = to_memory(*values, Direction::inout);
    return untyped::sort(runner, how, to_memory(keys, Direction::inout), followers,
                         descending ? Order::descending : Order::ascending);
  });
}

tandem_status tandem_fill(tandem_engine* engine, const tandem_run_options* options,
                          tandem_data output, tandem_number value) {
  return reported(engine, options, [&](Engine& runner, const RunOptions& how) {
    return untyped::fill(runner, how, to_output(output), to_value(value));
  });
}

tandem_status tandem_iota(tandem_engine* engine, const tandem_run_options* options,
                          tandem_data output, tandem_number first) {
  return reported(engine, options, [&](Engine& runner, const RunOptions& how) {
    return untyped::iota(runner, how, to_output(output), to_value(first));
  });
}

tandem_status tandem_random_uniform(tandem_engine* engine, const tandem_run_options* options,
                                    tandem_data output, uint64_t seed) {
  return reported(engine, options, [&](Engine& runner, const RunOptions& how) {
    return untyped::random(runner, how, to_output(output), untyped::Distribution::uniform, seed);
  });
}

tandem_status tandem_random_normal(tandem_engine* engine, const tandem_run_options* options,
                                   tandem_data output, uint64_t seed) {
  return reported(engine, options, [&](Engine& runner, const RunOptions& how) {
    return untyped::random(runner, how, to_output(output), untyped::Distribution::normal, seed);
  });
}

tandem_status tandem_gemm(tandem_engine* engine, const tandem_run_options* options, uint64_t m,
                          uint64_t n, uint64_t k, double alpha, tandem_data a, tandem_data b,
                          double beta, tandem_data c) {
  return reported(engine, options, [&](Engine& runner, const RunOptions& how) {
    return untyped::gemm(runner, how, to_memory(a, Direction::in), to_memory(b, Direction::in),
                         to_memory(c, Direction::inout), {m, n, k, alpha, beta});
  });
}
