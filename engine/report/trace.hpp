#pragma once
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tandem/report.hpp"

namespace tandem::reporting {

/// Turns reports into Chrome's trace events. Each device is a process to the viewer, with a thread
/// for each stage. A whole trace is `opening`, any number of `events`, and `closing`.
class TraceWriter {
 public:
  static constexpr std::string_view opening =
      R"({"otherData":{"program":"Tandem"},"traceEvents":[)"
      "\n"
      R"({"ph":"M","name":"process_name","pid":1,"args":{"name":"Launches"}})";
  static constexpr std::string_view closing = "\n]}\n";

  [[nodiscard]] std::string events(const Report& report);

 private:
  class Batch;

  /// A viewer drops spans that overlap on one thread, so a track has as many as it needs.
  struct Row {
    int thread = 0;
    std::int64_t free_at_nanoseconds = 0;
  };

  std::map<std::string, int> processes_;  ///< By device id.
  std::map<std::pair<int, std::string_view>, std::vector<Row>> tracks_;
  int threads_ = 0;
};

/// `text`, with U+FFFD for each byte that is not UTF-8.
[[nodiscard]] std::string valid_utf8(const std::string& text);

}  // namespace tandem::reporting
