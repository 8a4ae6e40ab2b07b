// Draws a report: a band for each device, with a row for each stage, over one time axis.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "report/trace.hpp"
#include "report/words.hpp"

namespace tandem {
namespace reporting {
namespace {

using Stage = Activity::Stage;

// In pixels.
constexpr double picture_width = 900;
constexpr double margin = 16;
constexpr double plot_left = 96;
constexpr double plot_width = picture_width - plot_left - 2 * margin;
constexpr double row_height = 15;
constexpr double line_height = 18;
constexpr double figures_width = 330;  ///< Beside a device's name.
constexpr std::size_t line_characters = 115;

/// Okabe and Ito's colours, which the colour-blind can tell apart.
constexpr std::array<std::pair<Stage, const char*>, 5> stage_rows{{{Stage::build, "#999999"},
                                                                   {Stage::upload, "#56b4e9"},
                                                                   {Stage::kernel, "#009e73"},
                                                                   {Stage::download, "#e69f00"},
                                                                   {Stage::merge, "#cc79a7"}}};
constexpr const char* alarm_colour = "#d55e00";
constexpr const char* faint_colour = "#666666";
constexpr const char* text_colour = "#222222";

/// Any bytes as XML text. XML has no way to write control characters, U+FFFE or U+FFFF.
std::string escaped(const std::string& raw) {
  const std::string text = valid_utf8(raw);
  std::string xml;
  for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(1)) {
    const char c = rest.front();
    if (rest.starts_with("\xEF\xBF\xBE") || rest.starts_with("\xEF\xBF\xBF")) {
      rest.remove_prefix(2);
    } else if (c == '&' || c == '<' || c == '>') {
      xml += fmt::format("&#{};", int{c});
    } else {
      xml += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return xml;
}

/// 1, 2 or 5 times a power of ten, for an axis of about eight steps.
double tick_seconds(double seconds) {
  const double power = std::pow(10, std::floor(std::log10(seconds / 5)));
  return power * (seconds / power > 25 ? 5 : seconds / power > 10 ? 2 : 1);
}

class Picture {
 public:
  explicit Picture(const Report& report)
      : report_(report), seconds_(std::max(report.seconds, 1e-6)) {}

  [[nodiscard]] std::string draw() && {
    add_heading(report_.kernel, in_time(report_.seconds) + " in all", 16);
    add_paragraph(report_.reason, text_colour);
    add_paragraph(verdict(report_), text_colour);
    for (const DeviceReport& device : report_.devices) add_device(device);
    add_axis();
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
        R"(font-family="sans-serif" font-size="12" fill="{2}">)"
        "\n<title>Timeline of {3}</title>\n"
        R"(<rect width="{0}" height="{1}" rx="6" fill="white"/>)"
        "\n{4}</svg>\n",
        picture_width, y_ + margin, text_colour, escaped(report_.kernel), body_);
  }

 private:
  [[nodiscard]] double x_of(double seconds) const {
    return plot_left + plot_width * std::clamp(seconds / seconds_, 0.0, 1.0);
  }

  /// A line of the user's text, in a viewport that cuts off what does not fit.
  void add_line(const std::string& text, double width, const std::string& style) {
    body_ += fmt::format(R"(<svg x="{0}" y="{1}" width="{2}" height="{3}"><text y="15" {4}>{5})"
                         "<title>{5}</title></text></svg>\n",
                         margin, y_, width, line_height + 3, style, escaped(text));
  }

  void add_label(double x, double y, std::string_view anchor, std::string_view text) {
    body_ += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="{}" fill="{}">{}</text>)"
                         "\n",
                         x, y, anchor, faint_colour, text);
  }

  void add_heading(const std::string& name, const std::string& figures, int font_size) {
    add_line(name, picture_width - 2 * margin - figures_width,
             fmt::format(R"(font-size="{}" font-weight="bold")", font_size));
    add_label(plot_left + plot_width, y_ + 15, "end", figures);
    y_ += line_height + 4;
  }

  void add_paragraph(std::string_view text, const char* colour) {
    while (!text.empty()) {
      std::size_t end =
          text.size() <= line_characters ? text.size() : text.rfind(' ', line_characters);
      end = std::min({end, text.find(' ', line_characters), text.find('\n'), text.size()});
      add_line(std::string(text.substr(0, end)), picture_width - 2 * margin,
               fmt::format(R"(fill="{}")", colour));
      y_ += line_height;
      text.remove_prefix(std::min(end + 1, text.size()));
    }
  }

  void add_device(const DeviceReport& device) {
    y_ += 10;
    const bool moved = device.bytes_in + device.bytes_out > 0;
    add_heading(device.name,
                share_of(device, report_) + " of the items" +
                    (moved ? fmt::format(", {} in, {} out", in_bytes(device.bytes_in),
                                         in_bytes(device.bytes_out))
                           : ""),
                13);
    add_decisions(device);
    for (const auto& [stage, colour] : stage_rows) add_row(device, stage, colour);
    add_paragraph(device.error, alarm_colour);
  }

  void begin_row(std::string_view name) {
    add_label(plot_left - 8, y_ + row_height - 4, "end", name);
    body_ += fmt::format(R"(<rect x="{}" y="{}" width="{}" height="{}" fill="#f3f3f3"/>)"
                         "\n",
                         plot_left, y_, plot_width, row_height - 2);
  }

  void add_box(double left, double right, const char* colour, const std::string& hint) {
    body_ += fmt::format(R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" fill="{}">)"
                         "<title>{}</title></rect>\n",
                         left, y_, std::max(right - left, 1.0), row_height - 2, colour, hint);
  }

  void add_decisions(const DeviceReport& device) {
    if (device.decisions.empty()) return;
    begin_row("balancer");
    double last_x = 0;
    for (const Decision& decision : device.decisions) {
      const double x = x_of(decision.seconds);
      const bool routine = decision.kind <= Decision::Kind::probe;
      if (routine && x < last_x + 1) continue;
      add_box(x, x + (routine ? 1.5 : 4), routine ? faint_colour : alarm_colour,
              fmt::format("{}: {}", in_time(decision.seconds), describe(decision)));
      last_x = x;
    }
    y_ += row_height;
  }

  /// Pieces too narrow to tell apart are drawn as one, so a long run's picture stays small.
  void add_row(const DeviceReport& device, Stage stage, const char* colour) {
    std::vector<Activity> activities = device.timeline;
    std::erase_if(activities, [&](const Activity& one) { return one.stage != stage; });
    if (activities.empty()) return;
    std::ranges::sort(activities, {}, &Activity::begin_seconds);
    begin_row(to_string(stage));
    for (auto next = activities.begin(); next != activities.end();) {
      Activity run = *next;
      const double left = x_of(run.begin_seconds);
      for (++next; next != activities.end() && x_of(next->end_seconds) < left + 2; ++next) {
        run.end_seconds = std::max(run.end_seconds, next->end_seconds);
        run.items += next->items;
      }
      // The gap shows where one piece ends and the next begins.
      add_box(left, x_of(run.end_seconds) - 0.7, colour,
              fmt::format("{}{}", in_time(run.end_seconds - run.begin_seconds),
                          run.items > 0 ? fmt::format(", {} items", run.items) : ""));
    }
    y_ += row_height;
  }

  void add_axis() {
    y_ += 6;
    const double step = tick_seconds(seconds_);
    const auto [unit, name] = seconds_ < 2e-3 ? std::pair(1e-6, "µs")
                              : seconds_ < 2  ? std::pair(1e-3, "ms")
                                              : std::pair(1.0, "s");
    const auto last = static_cast<int>(seconds_ / step + 1e-6);
    for (int tick = 0; tick <= last; ++tick) {
      const double x = x_of(tick * step);
      body_ += fmt::format(R"(<path d="M{:.1f} {}v5" stroke="{}"/>)"
                           "\n",
                           x, y_, faint_colour);
      add_label(x, y_ + line_height, "middle", fmt::format("{:g} {}", tick * step / unit, name));
    }
    y_ += line_height;
  }

  const Report& report_;
  const double seconds_;
  std::string body_;
  double y_ = margin - 4;  ///< The top of what comes next.
};

}  // namespace
}  // namespace reporting

std::string to_svg(const Report& report) { return reporting::Picture(report).draw(); }

}  // namespace tandem
