// `tandem exec`: the program finds Tandem's driver through the loader's own variables.
#include <cstdio>
#include <random>

#include "cli/commands.hpp"
#include "cli/exec_records.hpp"
#include "cli/files.hpp"
#include "cli/input.hpp"
#include "cli/numbers.hpp"
#include "icd/settings.hpp"
#include "launch/work.hpp"
#include "platform/cache.hpp"
#include "platform/digest.hpp"
#include "platform/doctor/examination.hpp"
#include "platform/doctor/process.hpp"
#include "platform/drivers.hpp"
#include "platform/process.hpp"
#include "platform/selector.hpp"
#include "platform/system.hpp"
#include "platform/text.hpp"

namespace tandem::cli {
namespace {

namespace fs = std::filesystem;

// As a shell has them.
constexpr int cannot_run_status = 126;
constexpr int not_found_status = 127;

fs::path find_driver() {
  const fs::path folder = platform::doctor::this_program().parent_path();
  for (const fs::path& place : {folder, folder / TANDEM_LIBRARIES_FROM_PROGRAMS}) {
    if (std::error_code absent; fs::exists(place / TANDEM_ICD_FILE, absent))
      return fs::canonical(place / TANDEM_ICD_FILE);
  }
  throw Error(fmt::format("{} is neither in '{}' nor in '{}' from there. Install Tandem again.",
                          TANDEM_ICD_FILE, platform::to_utf8(folder),
                          TANDEM_LIBRARIES_FROM_PROGRAMS));
}

/// A folder whose one .icd file names the library. It lies in the cache, since a child may outlive
/// the program. Empty if that cannot be written, and on Windows, whose loader takes no folder.
std::optional<std::string> folder_that_names(const std::string& library) {
  const fs::path cache = platform::Cache::default_folder();
  if (cache.empty() || library.ends_with(".dll")) return std::nullopt;
  const fs::path file =
      fs::absolute(cache) / ("vendors-" + platform::digest(library)) / "tandem.icd";
  const std::string line = library + '\n';
  try {
    if (platform::read_own_file(file, line.size()) != line) {
      if (fs::create_directories(cache)) fs::permissions(cache, fs::perms::owner_all);
      fs::create_directory(file.parent_path());
      platform::write_whole_file(file, {line}, platform::FileRole::cache_entry);
    }
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
  // The loader in NVIDIA's CUDA toolkit appends a file's name with no separator.
  return platform::to_utf8(file.parent_path()) + '/';
}

/// The loader will load only Tandem's driver, so that has to be told of the others.
void replace_drivers(const fs::path& own) {
  if (!platform::environment(platform::drivers_variable)) {
    std::string libraries;
    for (const auto& driver :
         platform::doctor::survey_machine(platform::doctor::opencl_variables()).drivers) {
      if (driver.is_wanted() && driver.flaw.empty())
        libraries += driver.library + platform::drivers_separator;
    }
    platform::set_environment(platform::drivers_variable, libraries);
  }
  // Without a folder, ocl-icd loads the library that the first names, and Khronos's loader the one
  // that the second does. But from version 2.3.5, ocl-icd then lists the platform twice.
  const std::string library = platform::to_utf8(own);
  const std::optional<std::string> folder = folder_that_names(library);
  platform::set_environment("OCL_ICD_VENDORS", folder.value_or(library));
  platform::set_environment("OCL_ICD_FILENAMES", folder ? std::nullopt : std::optional(library));
  platform::set_environment("OCL_ICD_DEFAULT_PLATFORM", std::nullopt);
}

/// An index, or a weight's position, depends on the order in which the loader lists its drivers. So
/// they are turned into ids here, which also finds a mistake before the program starts.
void choose_devices(const ExecRequest& request) {
  const std::vector<double> weights = parse_split(request.split);
  if (weights.empty() && request.devices.empty() &&
      platform::environment("TANDEM_DEVICES").value_or("").empty())
    return;
  const std::vector<platform::Device> chosen =
      platform::select(platform::discover(), request.devices);
  about("--split", [&] { runtime::check_shares({}, weights, chosen.size(), "devices"); });
  std::string ids;
  std::string split;
  for (std::size_t d = 0; d < chosen.size(); ++d) {
    ids += chosen[d].info.id + ',';
    if (!weights.empty()) split += fmt::format("{}={},", chosen[d].info.id, weights[d]);
  }
  platform::set_environment("TANDEM_DEVICES", ids);
  platform::set_environment(icd::split_variable, split);
}

fs::path make_private_folder() {
  fs::path folder;
  do {
    folder = fs::absolute(fs::temp_directory_path()) /
             fmt::format("tandem-{:08x}", std::random_device()());
  } while (!fs::create_directory(folder));
  fs::permissions(folder, fs::perms::owner_all);
  return folder;
}

/// A failure here is told, and leaves the exit status to the program.
void write_records(const ExecRequest& request, const fs::path& folder) {
  const auto write = [&](const std::optional<std::string>& name, auto merge) {
    try {
      if (name) platform::write_whole_file(platform::from_utf8(*name), {merge(folder)});
    } catch (const std::exception& error) {
      fmt::print(stderr, "tandem: {}\n", error.what());
    }
  };
  write(request.report, merge_reports);
  write(request.trace, merge_traces);
  std::error_code ignored;
  fs::remove_all(folder, ignored);
}

}  // namespace

int exec_command(const ExecRequest& request) {
  Files files;
  for (const auto& name : {request.report, request.trace}) {
    if (name) files.plan_output(*name);
  }
  const fs::path driver = find_driver();
  choose_devices(request);
  replace_drivers(driver);
  if (request.copy) platform::set_environment(icd::copy_variable, "1");
  if (request.no_optimise) platform::set_environment("TANDEM_OPTIMISE", "0");

  // Each process writes its own records, and they are put together when the program has ended.
  const fs::path folder = request.report || request.trace ? make_private_folder() : fs::path();
  if (request.report) platform::set_environment(icd::reports_variable, platform::to_utf8(folder));
  if (request.trace)
    platform::set_environment("TANDEM_TRACE", platform::to_utf8(folder / "%p") + trace_extension);
  try {
    platform::run_and_exit(
        request.words,
        folder.empty() ? std::function<void()>() : [&] { write_records(request, folder); });
  } catch (const std::system_error& error) {
    if (!folder.empty()) fs::remove(folder);
    fmt::print(stderr, "tandem: cannot run '{}': {}. Check its name, its permissions and PATH.\n",
               request.words.front(), error.code().message());
    return error.code() == std::errc::no_such_file_or_directory ? not_found_status
                                                                : cannot_run_status;
  }
}

}  // namespace tandem::cli
