#include "cli/redactor.hpp"

#include <algorithm>
#include <cctype>
#include <functional>
#include <regex>
#include <string_view>

#include "platform/sysfs.hpp"
#include "platform/system.hpp"
#include "platform/text.hpp"

namespace tandem::cli {
namespace {

constexpr const char* separators = "/\\";
/// Regular expressions need stack in proportion to a match, and a compiler's log has no limit.
constexpr std::size_t max_text_bytes = 2000;

bool belongs_to_the_system(std::string_view path) {
  const std::string lower = platform::lower_case(path) + '/';
  const auto starts = {"/usr/",       "/etc/",       "/dev/",       "/lib/",
                       "/lib64/",     "/opt/rocm",   "/opt/amdgpu", "/opt/intel/",
                       "c:\\windows", "c:\\program", "hklm\\"};
  return std::ranges::any_of(starts, [&](const char* start) { return lower.starts_with(start); });
}

bool is_word_at(const std::string& text, std::size_t begin, std::size_t end) {
  const auto is_in_word = [&](std::size_t i) {
    return i < text.size() && std::isalnum(static_cast<unsigned char>(text[i])) != 0;
  };
  return (begin == 0 || !is_in_word(begin - 1)) && !is_in_word(end);
}

void replace_words(std::string& text, const std::string& word, std::string_view replacement) {
  for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
    if (!is_word_at(text, at, at + word.size())) continue;
    text.replace(at, word.size(), replacement);
    at += replacement.size() - 1;
  }
}

/// Of a path outside the system's folders, keeps only the name of a library or an .icd file.
std::string shorten_paths(std::string text) {
  static const std::regex path(R"((^|[\s'"(=:])((/|\\\\|[A-Za-z]:[/\\])[^\s'"(),:;]+))");
  std::string result;
  for (std::smatch match; std::regex_search(text, match, path); text = match.suffix()) {
    const std::string whole = match[2];
    const std::string name = whole.substr(whole.find_last_of(separators) + 1);
    const bool is_driver = platform::mentions(name, {".so", ".dll", ".icd"});
    result += match.prefix().str() + match[1].str();
    result += belongs_to_the_system(whole) ? whole : is_driver ? ".../" + name : "...";
  }
  return result + text;
}

}  // namespace

Redactor::Redactor() {
  for (const char* variable :
       {"HOME", "USERPROFILE", "TMPDIR", "TEMP", "XDG_CACHE_HOME", "TANDEM_CACHE_DIR"}) {
    add_folder(platform::environment(variable).value_or(""));
  }
  for (const char* variable : {"USER", "LOGNAME", "USERNAME", "COMPUTERNAME"})
    names_.push_back(platform::environment(variable).value_or(""));
  names_.push_back(platform::sysfs::read_text("/proc/sys/kernel/hostname"));
  std::erase(names_, "");
}

void Redactor::add_folder_of(const std::string& file) {
  const std::size_t end = file.find_last_of(separators);
  if (end != std::string::npos && !belongs_to_the_system(file)) add_folder(file.substr(0, end));
}

void Redactor::add_folder(std::string folder) {
  folder.erase(folder.find_last_not_of(separators) + 1);
  if (folder.find_first_not_of('.') == std::string::npos) return;
  folders_.push_back(std::move(folder));
  std::ranges::sort(folders_, std::greater(), [](const std::string& one) { return one.size(); });
}

std::string Redactor::operator()(std::string text) const {
  static const std::regex uuid("[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}(?!\\})");
  for (const std::string& folder : folders_) replace_words(text, folder, "/...");
  for (const std::string& name : names_) replace_words(text, name, "...");
  // The braces of a registry key's class, which is the same on every machine, keep it whole.
  text = std::regex_replace(text, uuid, "...");
  return shorten_paths(text.substr(0, max_text_bytes));
}

}  // namespace tandem::cli
