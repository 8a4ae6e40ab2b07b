#include "platform/doctor/examination.hpp"

#include <algorithm>

#include "platform/drivers.hpp"
#include "platform/system.hpp"
#include "platform/text.hpp"

namespace tandem::platform::doctor {

Variables opencl_variables() {
  std::vector<const char*> names{"TANDEM_DEVICES", "RUSTICL_ENABLE", "POCL_DEVICES",
                                 "NVIDIA_VISIBLE_DEVICES", "NVIDIA_DRIVER_CAPABILITIES"};
  names.insert(names.end(), loader_variables.begin(), loader_variables.end());
  for (const HidingVariable& variable : hiding_variables) names.push_back(variable.name);
  Variables variables;
  for (const char* name : names) {
    if (const auto value = environment(name)) variables[name] = *value;
  }
  return variables;
}

Vendor vendor_served_by(const Driver& driver) {
  // An .icd file that cannot be read has only its own name to go by.
  const std::string& path = driver.library.empty() ? driver.registration : driver.library;
  const std::string name = path.substr(path.find_last_of("/\\") + 1);
  if (mentions(name, {"nvidia", "nvopencl"})) return Vendor::nvidia;
  if (mentions(name, {"amdocl"})) return Vendor::amd;
  if (mentions(name, {"igdrcl", "intelopencl", "intel.icd"})) return Vendor::intel;
  return Vendor::other;
}

Examination examine(Machine machine, const std::function<Answer(const Check&)>& ask) {
  Examination examination{.machine = std::move(machine)};
  for (const Driver& driver : examination.machine.drivers) {
    // A driver that the user left out is tried only if it could explain a missing GPU.
    if (!driver.is_wanted() && vendor_served_by(driver) == Vendor::other) continue;
    Answer answer = driver.library.empty() ? Answer{.outcome = Answer::Outcome::absent}
                                           : ask({.library = driver.library});
    if (answer.outcome == Answer::Outcome::absent && driver.registration.empty()) continue;
    examination.drivers.push_back({driver, std::move(answer)});
  }

  const auto test_each = [&](const Answer& listing, const std::string& library) {
    for (const SeenDevice& device : listing.devices) {
      examination.devices.push_back({device, ask({library, device.info.id})});
      examination.devices.back().device.info.index = examination.devices.size() - 1;
    }
  };
  examination.listing = ask({});
  if (examination.listing.outcome == Answer::Outcome::passed) {
    test_each(examination.listing, "");
    return examination;
  }
  for (const auto& [driver, answer] : examination.drivers) {
    if (driver.is_wanted() && answer.outcome == Answer::Outcome::passed) {
      test_each(answer, driver.library);
    }
  }
  return examination;
}

Examination examine_after_discovery(const std::vector<std::string>& problems) {
  using enum Answer::Outcome;
  const Machine machine = survey_machine(opencl_variables());
  return examine(machine, [&](const Check& check) -> Answer {
    if (check.library.empty()) return {.problems = problems};
    const Driver& driver = *std::ranges::find(machine.drivers, check.library, &Driver::library);
    if (!driver.is_wanted() || !driver.flaw.empty())
      return {.outcome = driver.registration.empty() ? absent : passed};
    const LoadedFunction entry = load_function(check.library, "clGetExtensionFunctionAddress");
    if (entry.address != nullptr) return {};
    return {.outcome = entry.absent ? absent : unloadable, .detail = entry.error};
  });
}

Examination examine_this_machine(const std::vector<std::string>& arguments,
                                 std::chrono::milliseconds limit_per_check) {
  return examine(survey_machine(opencl_variables()), [&](const Check& check) {
    std::vector<std::string> words = arguments;
    words.push_back(encode_check(check));
    return read_answer(
        run_child(this_program(), words,
                  {.limit = limit_per_check, .without_drivers = !check.library.empty()}));
  });
}

}  // namespace tandem::platform::doctor
