#pragma once
// One function for each of Call.Operation. It reads a request, calls the C API and fills a reply.
#include <cstdlib>
#include <cstring>
#include <new>

#include "message.hpp"

namespace tandem::jni {

inline tandem_status devices(Request& in, Reply& out) {
  const auto* engine = in.handle<tandem_engine>();
  tandem_devices* list = nullptr;
  const tandem_status status =
      engine ? tandem_engine_devices(engine, &list) : tandem_list_devices(&list);
  if (status != TANDEM_OK) return status;
  out.put(list->count);
  for (const tandem_device& d : std::span(list->devices, list->count)) {
    out.put(d.index, d.id, d.name, d.vendor, d.kind, d.platform, d.driver_version, d.duplicate_of,
            d.memory_bytes, d.compute_units, d.has_double, d.has_half);
  }
  tandem_devices_free(list);
  return status;
}

/// Replies with what a C function gives through its last parameter.
template <class Result, class Function, class... Arguments>
tandem_status giving(Reply& out, Function function, const Arguments&... arguments) {
  Result result{};
  const tandem_status status = function(arguments..., &result);
  out.put(result);
  return status;
}

inline tandem_status create_engine(Request& in, Reply& out) {
  const tandem_engine_options options{
      in.text(),       in.next<std::uint64_t>(), in.next<unsigned>(),
      in.next<bool>(), in.next<bool>(),          in.next<bool>(),
      in.next<bool>(), in.next<bool>(),          in.next<bool>()};
  return giving<tandem_engine*>(out, tandem_engine_create, &options);
}

/// The same for a text that the caller has to free.
template <class Function, class... Arguments>
tandem_status giving_text(Reply& out, Function function, const Arguments&... arguments) {
  char* text = nullptr;
  const tandem_status status = function(arguments..., &text);
  const std::unique_ptr<char, void (*)(char*)> owner(text, tandem_text_free);
  if (text) out.put(static_cast<const char*>(text));
  return status;
}

inline tandem_status build(Request& in, Reply& out) {
  auto* const engine = in.handle<tandem_engine>();
  const char* const source = in.text();
  const std::span options = in.list(&Request::text);
  tandem_program* program = nullptr;
  const tandem_status status = tandem_build_per_device(engine, source ? source : "", options.data(),
                                                       options.size(), &program);
  std::size_t count = 0;
  while (tandem_program_kernel_name(program, count)) ++count;
  out.put(program, count);
  for (std::size_t k = 0; k < count; ++k) out.put(tandem_program_kernel_name(program, k));
  return status;
}

inline tandem_status find_kernel(Request& in, Reply& out) {
  const auto* program = in.handle<tandem_program>();
  const char* const name = in.text();
  tandem_kernel* kernel = nullptr;
  const tandem_status status = tandem_program_kernel(program, name ? name : "", &kernel);
  std::size_t count = 0;
  while (tandem_kernel_parameter(kernel, count)) ++count;
  out.put(kernel, count);
  for (std::size_t k = 0; k < count; ++k) {
    const tandem_parameter& p = *tandem_kernel_parameter(kernel, k);
    out.put(p.name, p.kind, p.type_name, p.type, p.lanes, p.size, p.read_only);
  }
  return status;
}

/// For a C function that takes one handle.
template <class T, tandem_status (*function)(T*)>
tandem_status on_handle(Request& in, Reply&) {
  return function(in.handle<T>());
}

inline tandem_status explain(Request& in, Reply& out) {
  auto* const engine = in.handle<tandem_engine>();
  const auto* kernel = in.handle<tandem_kernel>();
  const tandem_grid grid = in.read_grid();
  const std::span arguments = in.list(&Request::read_argument);
  return giving_text(out, tandem_explain, engine, kernel, &grid, arguments.data(),
                     arguments.size());
}

inline tandem_status slice(Request& in, Reply& out) {
  const auto* array = in.handle<tandem_array>();
  const auto first = in.next<std::size_t>();
  return giving<tandem_array*>(out, tandem_array_subspan, array, first, in.next<std::size_t>());
}

inline tandem_status allocate(Request& in, Reply& out) {
  void* const memory = std::malloc(in.next<std::size_t>() + 1);
  if (!memory) throw std::bad_alloc();
  out.put(memory);  // NOLINT(clang-analyzer-unix.Malloc): Java frees it.
  return TANDEM_OK;
}

inline void free_memory(void* memory) { std::free(memory); }

/// Copies bytes between two places on the host.
inline tandem_status move_bytes(Request& in, Reply&) {
  const void* const from = in.read_data().host;
  void* const to = const_cast<void*>(in.read_data().host);
  if (from && to) std::memcpy(to, from, in.next<std::size_t>());
  return TANDEM_OK;
}

inline tandem_status create_array(Request& in, Reply& out) {
  auto* const engine = in.handle<tandem_engine>();
  const auto type = in.next<tandem_type>();
  return giving<tandem_array*>(out, tandem_array_create, engine, type, 0U, in.next<std::size_t>());
}

inline tandem_status open_view(Request& in, tandem_view** view) {
  const auto* array = in.handle<tandem_array>();
  const auto access = in.next<tandem_access>();
  const auto first = in.next<std::size_t>();
  return tandem_view_create(array, access, first, in.next<std::size_t>(), view);
}

inline tandem_status create_view(Request& in, Reply& out) {
  tandem_view* view = nullptr;
  const tandem_status status = open_view(in, &view);
  out.put(view, tandem_view_data(view));
  return status;
}

/// Copies between a view and Java's memory.
inline tandem_status transfer(Request& in, Reply&) {
  tandem_view* view = nullptr;
  const tandem_status status = open_view(in, &view);
  void* const host = const_cast<void*>(in.read_data().host);
  void* const array = tandem_view_data(view);
  const bool to_host = in.next<bool>();
  const auto bytes = in.next<std::size_t>();
  if (view && bytes != 0) std::memmove(to_host ? host : array, to_host ? array : host, bytes);
  tandem_view_free(view);
  return status;
}

inline tandem_status create_control(Request&, Reply& out) {
  auto control = std::make_unique<Control>();
  const tandem_status status = tandem_stop_create(&control->stop);
  if (status == TANDEM_OK) out.put(control.release());
  return status;
}

inline tandem_status cancel(Request& in, Reply&) {
  tandem_stop_request(in.handle<Control>()->stop);
  return TANDEM_OK;
}

inline tandem_status progress(Request& in, Reply& out) {
  out.put(in.handle<Control>()->progress.load());
  return TANDEM_OK;
}

template <class T, void (*free)(T*)>
tandem_status release(Request& in, Reply&) {
  free(in.handle<T>());
  return TANDEM_OK;
}

inline void free_control(Control* control) {
  tandem_stop_free(control->stop);
  delete control;
}

using Options = const tandem_run_options*;

/// As Settings.Reporting: no report, its fields, or those and then the report itself.
enum class Reporting { none, fields, kept };

inline void put_report(tandem_report* report, Reporting reporting, Reply& out) {
  out.put(report->seconds, report->reason, report->limit, report->advice, report->device_count);
  for (const tandem_device_report& d : std::span(report->devices, report->device_count)) {
    out.put(d.id, d.name, d.items, d.bytes_in, d.bytes_out, d.busy_seconds, d.error);
  }
  reporting == Reporting::kept ? out.put(report) : tandem_report_free(report);
}

/// The request starts with an engine and options. The reply ends with the report.
template <tandem_status (*work)(tandem_engine*, Options, Request&, Reply&)>
tandem_status reported(Request& in, Reply& out) {
  auto* const engine = in.handle<tandem_engine>();
  tandem_run_options options = in.read_options();
  const auto reporting = in.next<Reporting>();
  tandem_report* report = nullptr;
  if (reporting != Reporting::none) options.report = &report;
  const tandem_status status = work(engine, &options, in, out);
  if (report) put_report(report, reporting, out);
  return status;
}

inline tandem_status report_table(Request& in, Reply& out) {
  const char* text = "";
  const tandem_status status = tandem_report_text(in.handle<tandem_report>(), &text);
  out.put(text);
  return status;
}

inline tandem_status report_svg(Request& in, Reply& out) {
  return giving_text(out, tandem_report_svg, in.handle<tandem_report>());
}

inline tandem_status trace(Request& in, Reply& out) {
  const std::span reports = in.list(&Request::handle<tandem_report>);
  return giving_text(out, tandem_trace, reports.data(), reports.size());
}

inline tandem_status enqueue(tandem_engine* engine, Options options, Request& in, Reply& out) {
  const auto* kernel = in.handle<tandem_kernel>();
  const tandem_grid grid = in.read_grid();
  const std::span arguments = in.list(&Request::read_argument);
  return giving<tandem_event*>(out, tandem_enqueue, engine, options, kernel, &grid,
                               arguments.data(), arguments.size());
}

inline tandem_status enqueue_copy(tandem_engine* engine, Options, Request& in, Reply& out) {
  const tandem_data source = in.read_data();
  return giving<tandem_event*>(out, tandem_enqueue_copy, engine, source, in.read_data());
}

inline tandem_status event_ready(Request& in, Reply& out) {
  return giving<bool>(out, tandem_event_ready, in.handle<tandem_event>());
}

inline tandem_status event_report(Request& in, Reply& out) {
  tandem_report* report = nullptr;
  const tandem_status status = tandem_event_report(in.handle<tandem_event>(), &report);
  if (report) put_report(report, in.next<Reporting>(), out);
  return status;
}

inline tandem_status event_then(Request& in, Reply&) {
  const auto* event = in.handle<tandem_event>();
  return tandem_event_then(event, call_ended, in.handle<void>());
}

inline tandem_status run(tandem_engine* engine, Options options, Request& in, Reply&) {
  const auto* kernel = in.handle<tandem_kernel>();
  const tandem_grid grid = in.read_grid();
  const std::span arguments = in.list(&Request::read_argument);
  return tandem_run(engine, options, kernel, &grid, arguments.data(), arguments.size());
}

inline tandem_status reduce(tandem_engine* engine, Options options, Request& in, Reply& out) {
  const tandem_query query = in.read_query();
  const tandem_operator op = in.read_operator();
  return giving<tandem_number>(out, tandem_reduce, engine, options, &query, &op);
}

inline tandem_status count(tandem_engine* engine, Options options, Request& in, Reply& out) {
  const tandem_query query = in.read_query();
  return giving<std::uint64_t>(out, tandem_count, engine, options, &query);
}

inline tandem_status min_max(tandem_engine* engine, Options options, Request& in, Reply& out) {
  const tandem_query query = in.read_query();
  tandem_extremes e{};
  const tandem_status status = tandem_min_max(engine, options, &query, &e);
  out.put(e.found);
  if (e.found) out.put(e.min, e.max, e.min_position, e.max_position);
  return status;
}

inline tandem_status copy(tandem_engine* engine, Options options, Request& in, Reply& out) {
  const tandem_query query = in.read_query();
  return giving<std::uint64_t>(out, tandem_copy, engine, options, &query, in.read_data());
}

/// Replies with memory that Java copies from and frees, and the number of elements there.
inline tandem_status collect(tandem_engine* engine, Options options, Request& in, Reply& out) {
  const tandem_query query = in.read_query();
  struct Room {
    std::size_t element_bytes;
    std::uint64_t count = 0;
    void* memory = nullptr;
  } room{in.next<std::size_t>()};
  const auto make_room = [](void* context, std::uint64_t elements) {
    Room& made = *static_cast<Room*>(context);
    made.count = elements;
    return made.memory = std::malloc(elements * made.element_bytes + 1);
  };
  const tandem_status status = tandem_collect(engine, options, &query, make_room, &room);
  status == TANDEM_OK ? out.put(room.memory, room.count) : std::free(room.memory);
  return status;
}

inline tandem_status gemm(tandem_engine* engine, Options options, Request& in, Reply&) {
  const std::span matrices = in.list(&Request::read_data);
  const std::size_t size[] = {in.next<std::size_t>(), in.next<std::size_t>(),
                              in.next<std::size_t>()};
  const auto alpha = in.next<double>();
  return tandem_gemm(engine, options, size[0], size[1], size[2], alpha, matrices[0], matrices[1],
                     in.next<double>(), matrices[2]);
}

inline tandem_status scan(tandem_engine* engine, Options options, Request& in, Reply&) {
  const tandem_query query = in.read_query();
  const tandem_data output = in.read_data();
  const tandem_operator op = in.read_operator();
  if (in.next<bool>()) return tandem_inclusive_scan(engine, options, &query, output, &op);
  const tandem_number initial = in.read_number();
  return tandem_exclusive_scan(engine, options, &query, output, &initial, &op);
}

inline tandem_status histogram(tandem_engine* engine, Options options, Request& in, Reply&) {
  const tandem_query query = in.read_query();
  const tandem_data counts = in.read_data();
  const auto low = in.next<double>();
  return tandem_histogram(engine, options, &query, counts, low, in.next<double>());
}

inline tandem_status sort(tandem_engine* engine, Options options, Request& in, Reply&) {
  const std::span arrays = in.list(&Request::read_data);
  return tandem_sort(engine, options, arrays[0], arrays.size() > 1 ? &arrays[1] : nullptr,
                     in.next<bool>());
}

template <auto algorithm>
tandem_status from_number(tandem_engine* engine, Options options, Request& in, Reply&) {
  const tandem_data output = in.read_data();
  return algorithm(engine, options, output, in.read_number());
}

template <auto algorithm>
tandem_status from_seed(tandem_engine* engine, Options options, Request& in, Reply&) {
  const tandem_data output = in.read_data();
  return algorithm(engine, options, output, in.next<std::uint64_t>());
}

/// In the order of Call.Operation.
inline constexpr tandem_status (*operations[])(Request&, Reply&) = {
    devices,
    create_engine,
    build,
    find_kernel,
    on_handle<const tandem_kernel, tandem_kernel_wait_until_built>,
    explain,
    create_array,
    slice,
    create_view,
    transfer,
    allocate,
    move_bytes,
    create_control,
    cancel,
    progress,
    report_table,
    report_svg,
    trace,
    reported<enqueue>,
    reported<enqueue_copy>,
    on_handle<tandem_engine, tandem_finish>,
    on_handle<const tandem_event, tandem_event_wait>,
    event_ready,
    event_report,
    event_then,
    release<tandem_engine, tandem_engine_free>,
    release<tandem_program, tandem_program_free>,
    release<tandem_kernel, tandem_kernel_free>,
    release<tandem_array, tandem_array_free>,
    release<tandem_view, tandem_view_free>,
    release<tandem_event, tandem_event_free>,
    release<tandem_report, tandem_report_free>,
    release<Control, free_control>,
    release<void, free_memory>,
    reported<run>,
    reported<reduce>,
    reported<count>,
    reported<min_max>,
    reported<copy>,
    reported<collect>,
    reported<gemm>,
    reported<scan>,
    reported<histogram>,
    reported<sort>,
    reported<from_number<tandem_fill>>,
    reported<from_number<tandem_iota>>,
    reported<from_seed<tandem_random_uniform>>,
    reported<from_seed<tandem_random_normal>>};

}  // namespace tandem::jni
