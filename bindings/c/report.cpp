// Reports, and their tables, pictures and traces.
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "bindings/c/boundary.hpp"

using namespace tandem;
using namespace tandem::c;

namespace {

/// Owns what its C part points to.
class OwnedReport : public tandem_report {
 public:
  explicit OwnedReport(Report original) : original_(std::move(original)) {
    entries_.reserve(original_.devices.size());
    for (const DeviceReport& device : original_.devices) {
      entries_.push_back({device.id.c_str(), device.name.c_str(), device.error.c_str(),
                          device.items, device.bytes_in, device.bytes_out, device.busy_seconds});
    }
    seconds = original_.seconds;
    reason = original_.reason.c_str();
    limit = to_string(original_.limit).data();  // A literal, so it ends in a NUL.
    advice = original_.advice.c_str();
    kernel = original_.kernel.c_str();
    expected_seconds = original_.expected_seconds;
    devices = entries_.data();
    device_count = entries_.size();
  }

  [[nodiscard]] static const Report& original(const tandem_report* report) {
    return static_cast<const OwnedReport&>(required(report, "report")).original_;
  }

  const char* text() {
    std::call_once(text_made_, [&] { text_ = to_string(original_); });
    return text_.c_str();
  }

 private:
  Report original_;
  std::vector<tandem_device_report> entries_;
  std::once_flag text_made_;
  std::string text_;
};

}  // namespace

tandem_report* tandem::c::export_report(Report report) {
  return new OwnedReport(std::move(report));
}

tandem_status tandem_report_text(tandem_report* report, const char** text) {
  return guarded([&] {
    required(text, "text") = static_cast<OwnedReport&>(required(report, "report")).text();
  });
}

tandem_status tandem_report_svg(const tandem_report* report, char** svg) {
  return guarded([&] {
    char*& result = required(svg, "svg");
    result = export_text(to_svg(OwnedReport::original(report)));
  });
}

tandem_status tandem_trace(tandem_report* const* reports, size_t count, char** json) {
  return guarded([&] {
    char*& result = required(json, "json");
    std::vector<Report> originals;
    for (const tandem_report* report : list_of(reports, count, "reports"))
      originals.push_back(OwnedReport::original(report));
    result = export_text(to_trace(originals));
  });
}

void tandem_report_free(tandem_report* report) { delete static_cast<OwnedReport*>(report); }
