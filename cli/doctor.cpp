#include "cli/doctor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "cli/json.hpp"
#include "cli/redactor.hpp"
#include "cli/table.hpp"
#include "platform/doctor/diagnosis.hpp"
#include "tandem/error.hpp"

namespace tandem::cli {
namespace {

namespace doctor = platform::doctor;

// The words for each enumeration, in its order.
constexpr std::array outcome_words{"passed", "absent", "unloadable", "failed", "crashed", "hung"};
constexpr std::array standing_words{"registered", "unregistered", "overridden", "disabled"};
constexpr std::array node_access_words{"granted", "denied", "absent"};
constexpr std::array severity_words{"problem", "note"};

template <class Words, class Enum>
std::string word_for(const Words& words, Enum value) {
  return words.at(static_cast<std::size_t>(value));
}

Tree answer_json(const doctor::Answer& answer, const Redactor& redact) {
  return {{"outcome", word_for(outcome_words, answer.outcome)}, {"detail", redact(answer.detail)}};
}

std::string address_text(const std::optional<platform::PciAddress>& address) {
  return address ? platform::format_address(*address) : "";
}

Tree system_json(const doctor::Machine& machine, const Redactor& redact) {
  Tree variables = Tree::array();
  for (const auto& variable : machine.variables) variables.push_back(variable.first);
  return {
      {"name", redact(machine.system)},
      {"container", machine.in_container},
      {"wsl", machine.in_wsl},
      {"conda_loader", machine.has_conda_loader},
      {"variables", variables},
      {"nvidia_module_version", machine.nvidia_module_version},
      {"nvidia_library_version", machine.nvidia_library_version},
      {"watchdog_seconds", machine.watchdog_seconds ? Tree(*machine.watchdog_seconds) : Tree()}};
}

Tree gpu_json(const doctor::Gpu& gpu, const std::string& device_id) {
  Tree nodes = Tree::object();
  for (const auto& node : gpu.nodes) nodes[node.path] = word_for(node_access_words, node.access);
  return {{"name", doctor::describe_gpu(gpu)},
          {"vendor", to_string(gpu.vendor)},
          {"pci", address_text(gpu.pci)},
          {"kernel_driver", gpu.kernel_driver},
          {"nodes", nodes},
          {"device", device_id}};
}

/// Findings quote the variables' values, so these go before the diagnosis is made.
doctor::Examination without_values(doctor::Examination examination) {
  for (auto& [name, value] : examination.machine.variables) {
    if (!value.empty()) value = "...";
  }
  std::string& selector_error = examination.listing.selector_error;
  if (!selector_error.empty()) selector_error = "It is not valid, or matches no device";
  return examination;
}

void print_diagnosis_json(const doctor::Examination& examination) {
  Redactor redact;
  for (const doctor::Driver& driver : examination.machine.drivers) {
    redact.add_folder_of(driver.library);
    redact.add_folder_of(driver.registration);
  }
  Tree all{{"version", TANDEM_VERSION},
           {"system", system_json(examination.machine, redact)},
           {"listing", answer_json(examination.listing, redact)}};
  for (const char* list : {"gpus", "drivers", "devices", "findings"}) all[list] = Tree::array();

  const std::vector<std::string> ids = doctor::match_gpus(examination);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    all["gpus"].push_back(gpu_json(examination.machine.gpus[i], ids[i]));
  }
  for (const auto& [driver, answer] : examination.drivers) {
    all["drivers"].push_back({{"library", redact(driver.library)},
                              {"registration", redact(driver.registration)},
                              {"standing", word_for(standing_words, driver.standing)},
                              {"check", answer_json(answer, redact)},
                              {"devices", answer.devices.size()}});
  }
  for (const auto& [device, self_test] : examination.devices) {
    all["devices"].push_back({{"index", device.info.index},
                              {"id", device.info.id},
                              {"name", device.info.name},
                              {"vendor", to_string(device.info.vendor)},
                              {"kind", to_string(device.info.kind)},
                              {"platform", device.info.platform},
                              {"driver_version", device.info.driver_version},
                              {"pci", address_text(device.pci)},
                              {"duplicate_of", device.info.duplicate_of},
                              {"selected", device.selected},
                              {"self_test", answer_json(self_test, redact)}});
  }
  for (const doctor::Finding& finding : doctor::diagnose(without_values(examination))) {
    all["findings"].push_back({{"severity", word_for(severity_words, finding.severity)},
                               {"cause", finding.cause},
                               {"subject", redact(finding.subject)},
                               {"explanation", redact(finding.explanation)},
                               {"remedy", redact(finding.remedy)}});
  }
  fmt::print("{}", json_text(all));
}

void print_section(const std::vector<Row>& rows, std::string_view if_empty) {
  fmt::print("\n");
  if (rows.size() > 1) {
    print_table(rows);
  } else {
    fmt::print("{}\n", if_empty);
  }
}

void print_diagnosis(const doctor::Examination& examination,
                     const std::vector<doctor::Finding>& findings) {
  const doctor::Machine& machine = examination.machine;
  fmt::print("{}{}\n", machine.system, machine.in_container ? ", in a container" : "");
  for (const auto& [name, value] : machine.variables) fmt::print("{}={}\n", name, value);
  if (machine.watchdog_seconds) {
    fmt::print("The display watchdog resets a GPU after {} s in one kernel.\n",
               *machine.watchdog_seconds);
  }

  std::vector<Row> gpus{{"GPU", "kernel driver", "in OpenCL"}};
  const std::vector<std::string> ids = doctor::match_gpus(examination);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    gpus.push_back({doctor::describe_gpu(machine.gpus[i]), machine.gpus[i].kernel_driver,
                    ids[i].empty() ? "missing" : ids[i]});
  }
  print_section(gpus, "The system shows no Intel, NVIDIA or AMD GPU.");

  std::vector<Row> drivers{{"driver", "standing", "check", "devices"}};
  for (const auto& [driver, answer] : examination.drivers) {
    drivers.push_back({driver.library.empty() ? driver.registration : driver.library,
                       word_for(standing_words, driver.standing),
                       word_for(outcome_words, answer.outcome),
                       std::to_string(answer.devices.size())});
  }
  print_section(drivers, "No OpenCL driver was found.");

  std::vector<Row> devices{{"#", "device", "kind", "platform", "id", "self-test"}};
  for (const auto& [device, self_test] : examination.devices) {
    const Device& info = device.info;
    devices.push_back({std::to_string(info.index), info.name, std::string(to_string(info.kind)),
                       info.platform, info.id, word_for(outcome_words, self_test.outcome)});
  }
  print_section(devices, "OpenCL shows no device.");

  for (const doctor::Finding& finding : findings) {
    fmt::print("\n{}: {}\n  {}\n  Remedy: {}\n", word_for(severity_words, finding.severity),
               finding.subject, finding.explanation, finding.remedy);
  }
  if (findings.empty()) fmt::print("\nNo problem found.\n");
}

}  // namespace

void doctor_command(const DoctorRequest& request) {
  if (!request.check.empty()) {
    return doctor::answer_check(request.check, [](std::string_view text) {
      fmt::print("{}", text);
      std::fflush(stdout);
    });
  }
  constexpr double max_timeout_seconds = 3600;
  if (const bool in_range =
          request.timeout_seconds > 0 && request.timeout_seconds <= max_timeout_seconds;
      !in_range) {
    throw ArgumentError(fmt::format("--timeout is {}. Give seconds, above 0 and up to {}.",
                                    request.timeout_seconds, max_timeout_seconds));
  }
  const doctor::Examination examination = doctor::examine_this_machine(
      {"doctor", "--check"}, std::chrono::ceil<std::chrono::milliseconds>(
                                 std::chrono::duration<double>(request.timeout_seconds)));
  const std::vector<doctor::Finding> findings = doctor::diagnose(examination);
  request.as_json ? print_diagnosis_json(examination) : print_diagnosis(examination, findings);

  const auto problems =
      std::ranges::count(findings, doctor::Finding::Severity::problem, &doctor::Finding::severity);
  if (problems != 0) {
    std::fflush(stdout);  // So that the verdict comes last in a log of both streams.
    throw DeviceError(fmt::format("found {} problem{}.", problems, problems == 1 ? "" : "s"));
  }
}

}  // namespace tandem::cli
