// `tandem doctor` itself, with its child processes, against a driver that misbehaves on cue.
#include <nlohmann/json.hpp>

#include "platform/doctor/process.hpp"
#include "platform/scratch.hpp"

namespace tandem::platform {
namespace {

using nlohmann::json;
using testing::Contains;
using testing::HasSubstr;

doctor::ChildRun run_doctor(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "doctor");
  return doctor::run_child(from_utf8(TANDEM_PROGRAM), arguments,
                           {.limit = std::chrono::minutes(5)});
}

json doctor_report(const char* timeout = "120") {
  json report;
  std::istringstream(run_doctor({"--json", "--timeout", timeout}).output) >> report;
  return report;
}

/// Two cards, of which the first has a fault.
json report_with_fault(const char* call, const char* effect, const char* timeout = "120") {
  json machine = json::parse(
      R"({"platforms": [{"name": "p", "devices": [{"name": "bad"}, {"name": "good"}]}]})");
  machine["faults"].push_back({{"device", "bad"}, {"call", call}, {"effect", effect}});
  const ScopedVariable variable("EMULATED_MACHINE", machine.dump());
  return doctor_report(timeout);
}

std::vector<std::string> causes_in(const json& report) {
  std::vector<std::string> causes;
  for (const json& finding : report.at("findings")) causes.push_back(finding.at("cause"));
  return causes;
}

std::string self_test_detail(const json& report) {
  return report.at("devices").at(0).at("self_test").at("detail");
}

TEST(Doctor, PassesEachDeviceOfAWorkingMachine) {
  const ScopedVariable selector("TANDEM_DEVICES", "amd");
  const json report = doctor_report();

  ASSERT_EQ(report.at("devices").size(), 2);
  for (const json& device : report["devices"]) EXPECT_EQ(device["self_test"]["outcome"], "passed");
  EXPECT_EQ(report["devices"][1]["pci"], "0000:09:00.0");
  EXPECT_EQ(report["devices"][1]["kind"], "dGPU");
  EXPECT_EQ(report["drivers"][0]["devices"], 2);
  EXPECT_THAT(report["system"]["variables"], Contains("TANDEM_DEVICES"));
}

TEST(Doctor, SurvivesACompilerThatCrashesAndTestsTheNextDevice) {
  const json report = report_with_fault("clBuildProgram", "crash");

  EXPECT_THAT(self_test_detail(report), HasSubstr("crashed while building a kernel"));
  EXPECT_EQ(report["devices"][1]["self_test"]["outcome"], "passed");
  EXPECT_THAT(causes_in(report), Contains("self_test_fails"));
}

TEST(Doctor, SaysAtWhichStepADeviceFails) {
  EXPECT_EQ(self_test_detail(report_with_fault("clCreateContext", "refuse")),
            "failed while opening the device: clCreateContext failed with CL_OUT_OF_RESOURCES");
}

TEST(Doctor, NamesADriverThatCrashesWhileListing) {
  const json report = report_with_fault("clGetDeviceInfo", "crash");

  EXPECT_EQ(report["listing"]["outcome"], "crashed");
  EXPECT_THAT(causes_in(report), Contains("driver_crashes"));
}

TEST(Doctor, GivesUpOnADriverThatHangsWhileListing) {
  EXPECT_THAT(causes_in(report_with_fault("clGetDeviceInfo", "hang", "0.5")),
              Contains("driver_hangs"));
}

TEST(Doctor, ExplainsBrokenRegistrationsAndFailsWithNoDevice) {
  const ScratchFolder vendors;
  vendors.write("gone.icd", "/nowhere/lib\xff{}\".so\n");
  vendors.write("junk.so", "not a library");
  vendors.write("junk.icd", to_utf8(vendors.path / "junk.so"));
  const ScopedVariable variable("OCL_ICD_VENDORS", to_utf8(vendors.path));

  EXPECT_THAT(causes_in(doctor_report()),
              testing::IsSupersetOf({"no_device", "library_missing", "library_unloadable"}));
  const doctor::ChildRun run = run_doctor({});
  EXPECT_EQ(run.how, "exit status 1");
  EXPECT_THAT(run.output, HasSubstr("Remedy: Unset OCL_ICD_VENDORS"));
}

TEST(Doctor, KeepsNamesPathsAndValuesOutOfItsJson) {
  const ScratchFolder home;
  home.write("secret plans/gone.icd", to_utf8(home.path / "hidden work/libgone.so"));
  home.write("secret plans/other.icd", "/srv/private/libother.so");
  const ScopedVariable vendors("OCL_ICD_VENDORS", to_utf8(home.path / "secret plans"));
  const ScopedVariable cards("CUDA_VISIBLE_DEVICES", "GPU-12345678-aaaa-bbbb-cccc-123456789abc");
  const ScopedVariable devices("POCL_DEVICES", "unusual");

  const std::string text = doctor_report().dump();

  for (const char* word : {"tandem-t", "secret", "plans", "hidden ", "private", "12345", "unusual"})
    EXPECT_THAT(text, testing::Not(HasSubstr(word)));
  for (const char* word : {"gone.icd", "libother.so", "CUDA_VISIBLE_DEVICES", "library_missing"})
    EXPECT_THAT(text, HasSubstr(word));
}

TEST(Doctor, KeepsABadSelectorOutOfItsJson) {
  const ScopedVariable selector("TANDEM_DEVICES", "unusual");

  EXPECT_THAT(doctor_report().dump(),
              testing::AllOf(HasSubstr("bad_selector"), testing::Not(HasSubstr("unusual"))));
}

TEST(Doctor, RefusesBadOptions) {
  for (const char* option : {"--timeout=0", "--timeout=nan", "--timeout=1e30", "--check=zz"}) {
    EXPECT_EQ(run_doctor({option}).how, "exit status 2") << option;
  }
}

}  // namespace
}  // namespace tandem::platform
