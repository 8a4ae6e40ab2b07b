#include "platform/doctor/diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "platform/doctor/causes.hpp"
#include "platform/drivers.hpp"
#include "platform/text.hpp"

namespace tandem::platform::doctor {
namespace {

using Findings = std::vector<Finding>;
using enum Finding::Severity;

bool is_gpu_device(const TestedDevice& tested) {
  return tested.device.info.kind == DeviceKind::igpu || tested.device.info.kind == DeviceKind::dgpu;
}

bool is_certainly(const Gpu& gpu, const SeenDevice& device) {
  return (gpu.pci && device.pci && same_slot(*gpu.pci, *device.pci)) ||
         (!gpu.luid.empty() && gpu.luid == device.luid);
}

void add_missing_gpus(const Examination& examination, Findings& findings) {
  const Machine& machine = examination.machine;
  const std::vector<std::string> ids = match_gpus(examination);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (!ids[i].empty()) continue;
    const Gpu& gpu = machine.gpus[i];
    Finding finding = cause_of_missing(examination, gpu);
    finding.subject = describe_gpu(gpu);
    // Being given some of a machine's GPUs, by a scheduler or a container, is no accident.
    const bool has_sibling = std::ranges::any_of(examination.devices, [&](const auto& tested) {
      return is_gpu_device(tested) && tested.device.info.vendor == gpu.vendor;
    });
    const bool rationed =
        finding.cause == "not_in_container" || finding.cause == "hidden_by_variable";
    if ((rationed && has_sibling) || finding.cause == "reserved_for_vm") finding.severity = note;
    findings.push_back(std::move(finding));
  }
  if (machine.in_wsl && std::ranges::none_of(examination.devices, is_gpu_device)) {
    findings.push_back(cause_under_wsl(machine));
    findings.back().subject = "WSL";
  }
}

void add_driver_findings(const Examination& examination, Findings& findings) {
  for (const CheckedDriver& checked : examination.drivers) {
    const auto& [driver, answer] = checked;
    if (!driver.is_wanted()) continue;
    if (auto fault = fault_of_driver(examination.machine, checked)) {
      if (std::ranges::count(findings, fault->explanation, &Finding::explanation) != 0) continue;
      // A driver that does not load harms nothing unless a GPU needs it; one that crashes does.
      const bool harmless =
          answer.outcome != Answer::Outcome::crashed && answer.outcome != Answer::Outcome::hung;
      fault->severity = harmless ? note : problem;
      fault->subject = driver.registration.empty() ? driver.library : driver.registration;
      findings.push_back(*std::move(fault));
    } else if (driver.standing == Driver::Standing::unregistered && !answer.devices.empty()) {
      findings.push_back(
          {note, "unregistered_driver", driver.library,
           "No .icd file names it. Tandem finds it anyway; other OpenCL programs will not.",
           how_to_register(examination.machine, driver)});
    }
  }
}

void add_listing_findings(const Examination& examination, Findings& findings) {
  const Answer& listing = examination.listing;
  const bool culprit_known = std::ranges::any_of(findings, [](const Finding& finding) {
    return finding.cause == "driver_crashes" || finding.cause == "driver_hangs";
  });
  if (listing.outcome != Answer::Outcome::passed && !culprit_known) {
    findings.push_back({problem, "listing_fails", "OpenCL",
                        fmt::format("With all drivers loaded together it {}.", listing.detail),
                        "Two drivers may need different versions of one library, often LLVM. "
                        "Remove one at a time, or choose some with OCL_ICD_VENDORS."});
  }
  for (const std::string& refusal : listing.problems) {
    findings.push_back({problem, "query_fails", "OpenCL", fmt::format("Left out {}.", refusal),
                        "Update that platform's driver, or remove it if you do not need it."});
  }
  const bool has_loader = examination.machine.loader_error.empty();
  if (!has_loader && std::ranges::count(findings, "no_loader", &Finding::cause) == 0) {
    findings.push_back(cause_without_loader(examination.machine));
    findings.back().subject = "OpenCL";
  }
  // Without a loader, nothing says whether the drivers that are installed have devices.
  if (examination.devices.empty() && listing.outcome == Answer::Outcome::passed &&
      (has_loader ||
       (examination.drivers.empty() && examination.machine.family != Machine::Family::windows))) {
    std::string remedy = how_to_install(examination.machine, Vendor::other);
    for (const auto& [name, value] : examination.machine.variables) {
      const bool chooses =
          name == "POCL_DEVICES" || std::ranges::count(loader_variables, name) != 0;
      if (chooses && !value.empty()) {
        remedy = fmt::format("Unset {}, now '{}'. If that does not help: {}", name, value, remedy);
      }
    }
    findings.push_back({problem, "no_device", "OpenCL", "There is no device to run on.", remedy});
  }
  if (!listing.selector_error.empty()) {
    findings.push_back({problem, "bad_selector", "TANDEM_DEVICES", listing.selector_error + ".",
                        "Unset it, or name devices from the list above."});
  }
}

void add_device_findings(const Examination& examination, Findings& findings) {
  const bool selection_known = examination.listing.outcome == Answer::Outcome::passed &&
                               examination.listing.selector_error.empty();
  for (const auto& [device, self_test] : examination.devices) {
    const tandem::Device& info = device.info;
    const std::string subject = fmt::format("{} ({})", info.name, info.id);
    if (self_test.outcome != Answer::Outcome::passed) {
      const bool in_use = device.selected || !selection_known;
      findings.push_back(
          {in_use ? problem : note, "self_test_fails", subject,
           fmt::format("Its self-test {}.", self_test.detail),
           fmt::format(
               "Update its driver ({} {}).{}", info.platform, info.driver_version,
               in_use ? fmt::format(" Until then, set TANDEM_DEVICES=-{}.", info.id) : "")});
    } else if (selection_known && !device.selected && info.duplicate_of.empty()) {
      findings.push_back({note, "not_selected", subject,
                          "It works, but TANDEM_DEVICES leaves it out.",
                          "Unset TANDEM_DEVICES to use every device."});
    }
  }
}

}  // namespace

std::string describe_gpu(const Gpu& gpu) {
  return fmt::format("{} {:04x}:{:04x}{}",
                     gpu.name.empty() ? fmt::format("{} GPU", to_string(gpu.vendor)) : gpu.name,
                     gpu.vendor_id, gpu.device_id,
                     gpu.pci ? " at " + format_address(*gpu.pci) : "");
}

std::vector<std::string> match_gpus(const Examination& examination) {
  const std::vector<Gpu>& gpus = examination.machine.gpus;
  std::vector<std::string> ids(gpus.size());
  std::vector<const SeenDevice*> unplaced;
  for (const TestedDevice& tested : examination.devices) {
    const SeenDevice& device = tested.device;
    if (!is_gpu_device(tested) || !device.info.duplicate_of.empty()) continue;
    const auto gpu =
        std::ranges::find_if(gpus, [&](const Gpu& g) { return is_certainly(g, device); });
    if (gpu == gpus.end()) {
      unplaced.push_back(&device);
    } else if (std::string& id = ids[static_cast<std::size_t>(gpu - gpus.begin())]; id.empty()) {
      id = device.info.id;
    }
  }
  // A driver that gives no address is taken to drive one of its vendor's GPUs: for choice, one that
  // the system lets it reach.
  for (const bool must_be_reachable : {true, false}) {
    for (std::size_t i = 0; i < gpus.size(); ++i) {
      if (!ids[i].empty() || (must_be_reachable && is_out_of_reach(examination, gpus[i]))) continue;
      const auto device = std::ranges::find(
          unplaced, gpus[i].vendor, [](const SeenDevice* seen) { return seen->info.vendor; });
      if (device == unplaced.end()) continue;
      ids[i] = (*device)->info.id;
      unplaced.erase(device);
    }
  }
  return ids;
}

std::vector<Finding> diagnose(const Examination& examination) {
  Findings findings;
  add_missing_gpus(examination, findings);
  add_driver_findings(examination, findings);
  add_listing_findings(examination, findings);
  add_device_findings(examination, findings);
  std::ranges::stable_sort(findings, {}, &Finding::severity);
  return findings;
}

std::string explain_no_device(const std::vector<std::string>& problems) {
  std::string text = "no OpenCL device was found.";
  for (const Finding& finding : diagnose(examine_after_discovery(problems)))
    text += fmt::format("\n  {}: {} {}", finding.subject, finding.explanation, finding.remedy);
  return text + "\n  'tandem doctor' also tests each driver.";
}

}  // namespace tandem::platform::doctor
