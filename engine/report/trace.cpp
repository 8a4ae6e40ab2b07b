#include "report/trace.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "report/words.hpp"

namespace tandem {
namespace reporting {
namespace {

using Json = nlohmann::json;

constexpr int launches_process = 1;
/// Spans that follow each other can seem to overlap by this much, through rounding.
constexpr std::int64_t slack_nanoseconds = 1000;

std::string text_of(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

/// The events of one report.
class TraceWriter::Batch {
 public:
  Batch(TraceWriter& writer, const Report& report) : writer_(writer), report_(report) {}

  [[nodiscard]] std::string write() && {
    Json shares = Json::array();
    for (const DeviceReport& device : report_.devices) {
      shares.push_back({{"name", device.name},
                        {"items", device.items},
                        {"bytes_in", device.bytes_in},
                        {"bytes_out", device.bytes_out},
                        {"error", device.error}});
    }
    add_span(launches_process, "launch", 0, report_.kernel, 0, report_.seconds,
             {{"reason", report_.reason},
              {"expected_seconds", report_.expected_seconds},
              {"limit", to_string(report_.limit)},
              {"advice", report_.advice},
              {"devices", std::move(shares)}});
    for (const DeviceReport& device : report_.devices) add_device(device);
    return std::move(text_);
  }

 private:
  void add_device(const DeviceReport& device) {
    const int next = launches_process + 1 + static_cast<int>(writer_.processes_.size());
    const auto [entry, is_new] = writer_.processes_.try_emplace(device.id, next);
    const int process = entry->second;
    if (is_new) add_fact("process_name", process, 0, {{"name", device.name}});

    for (const Decision& decision : device.decisions) {
      const std::int64_t time = nanoseconds(decision.seconds);
      add({{"ph", "i"},
           {"s", "t"},
           {"cat", "balancer"},
           {"name", to_string(decision.kind)},
           {"pid", process},
           {"tid", row(process, "balancer", 0, std::numeric_limits<std::int64_t>::max()).thread},
           {"ts", microseconds(time)},
           {"args", {{"items", decision.items}, {"decision", describe(decision)}}}});
    }
    std::vector<Activity> timeline = device.timeline;
    std::ranges::sort(timeline, {}, &Activity::begin_seconds);
    for (const Activity& activity : timeline) {
      const std::string_view stage = to_string(activity.stage);
      add_span(process, stage, 1 + static_cast<int>(activity.stage),
               activity.stage == Activity::Stage::kernel ? report_.kernel : stage,
               activity.begin_seconds, activity.end_seconds, {{"items", activity.items}});
    }
  }

  void add_span(int process, std::string_view track, int position, std::string_view name,
                double begin_seconds, double end_seconds, Json details) {
    Row& free = row(process, track, position, nanoseconds(begin_seconds) + slack_nanoseconds);
    const std::int64_t begin = std::max(nanoseconds(begin_seconds), free.free_at_nanoseconds);
    const std::int64_t end = std::max(nanoseconds(end_seconds), begin);
    // A viewer adds `ts` and `dur` in floating point, and must not land in the next span.
    free.free_at_nanoseconds = end + 2;
    add({{"ph", "X"},
         {"cat", track},
         {"name", name},
         {"pid", process},
         {"tid", free.thread},
         {"ts", microseconds(begin)},
         {"dur", microseconds(end - begin)},
         {"args", std::move(details)}});
  }

  /// The track's first row that is free at this time. Tracks are shown in order of `position`.
  Row& row(int process, std::string_view track, int position, std::int64_t time) {
    std::vector<Row>& rows = writer_.tracks_[{process, track}];
    for (Row& known : rows) {
      if (known.free_at_nanoseconds <= time) return known;
    }
    // Perfetto orders threads by their numbers, and Chrome by this index.
    const int thread = 100'000 * (position + 1) + ++writer_.threads_;
    add_fact("thread_name", process, thread, {{"name", track}});
    add_fact("thread_sort_index", process, thread, {{"sort_index", thread}});
    return rows.emplace_back(Row{thread});
  }

  void add_fact(const char* name, int process, int thread, Json value) {
    add({{"ph", "M"},
         {"name", name},
         {"pid", process},
         {"tid", thread},
         {"args", std::move(value)}});
  }

  void add(const Json& event) { text_ += ",\n" + text_of(event); }

  [[nodiscard]] std::int64_t nanoseconds(double seconds) const {
    return std::llround((report_.start_seconds + seconds) * 1e9);
  }
  static double microseconds(std::int64_t nanoseconds) {
    return static_cast<double>(nanoseconds) / 1e3;
  }

  TraceWriter& writer_;
  const Report& report_;
  std::string text_;
};

std::string TraceWriter::events(const Report& report) { return Batch(*this, report).write(); }

std::string valid_utf8(const std::string& text) {
  return Json::parse(text_of(text)).get<std::string>();
}

}  // namespace reporting

std::string to_trace(std::span<const Report> reports) {
  reporting::TraceWriter writer;
  std::string text(reporting::TraceWriter::opening);
  for (const Report& report : reports) text += writer.events(report);
  return text.append(reporting::TraceWriter::closing);
}

}  // namespace tandem
