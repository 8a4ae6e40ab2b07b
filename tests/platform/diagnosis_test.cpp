// The doctor on made-up machines: a tree of files stands for Linux, and a table for the drivers.
#include "platform/doctor/diagnosis.hpp"

#include "platform/doctor/linux_survey.hpp"
#include "platform/scratch.hpp"

namespace tandem::platform::doctor {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using Outcome = Answer::Outcome;

auto is_finding(Finding::Severity severity, const char* cause, const char* remedy) {
  return AllOf(Field("cause", &Finding::cause, cause),
               Field("severity", &Finding::severity, severity),
               Field("remedy", &Finding::remedy, HasSubstr(remedy)));
}
auto is_problem(const char* cause, const char* remedy) {
  return is_finding(Finding::Severity::problem, cause, remedy);
}
auto is_note(const char* cause, const char* remedy) {
  return is_finding(Finding::Severity::note, cause, remedy);
}

SeenDevice seen_gpu(const char* id, Vendor vendor, const char* address = "") {
  return {.info = {.id = id, .vendor = vendor, .kind = DeviceKind::dgpu},
          .pci = parse_address(address),
          .selected = true};
}

/// Ubuntu with PoCL, to which each test adds a GPU in some state.
class Diagnose : public testing::Test {
 protected:
  static constexpr const char* nvidia_library = "libnvidia-opencl.so.1";

  Diagnose() {
    root.write("etc/os-release", "PRETTY_NAME=\"Ubuntu 24.04\"\nID=ubuntu\nID_LIKE=debian\n");
    install("pocl", "libpocl.so.2",
            {.devices = {{.info = {.id = "cpu-1", .kind = DeviceKind::cpu}, .selected = true}}});
  }

  void install(const std::string& name, const std::string& library, Answer answer = {}) {
    root.write("etc/OpenCL/vendors/" + name + ".icd", library + "\n");
    libraries[library] = std::move(answer);
  }

  void plug(const std::string& address, const char* vendor, const std::string& kernel_driver,
            const char* pci_class = "0x030000\n") {
    const std::string folder = "sys/bus/pci/devices/" + address;
    root.write(folder + "/vendor", vendor);
    root.write(folder + "/device", "0x2684\n");
    root.write(folder + "/class", pci_class);
    if (kernel_driver.empty()) return;
    std::filesystem::create_symlink("../../drivers/" + kernel_driver,
                                    root.path / folder / "driver");
    root.write(folder + "/drm/renderD128/dev", "");
    root.write("proc/driver/nvidia/gpus/" + address + "/information",
               "Model: \t RTX 4090\nDevice Minor: \t " + address.substr(6, 1) + "\n");
  }
  void plug_nvidia() { plug("0000:01:00.0", "0x10de\n", "nvidia"); }

  Examination examination() {
    Machine machine = survey_linux(root.path, variables, [&](const std::string& path) {
      return DeviceNode{path, nodes.contains(path) ? nodes[path] : DeviceNode::Access::granted,
                        "render"};
    });
    machine.loader_error = loader_error;
    return examine(machine, [&](const Check& check) {
      if (!check.device_id.empty()) return self_tests[check.device_id];
      if (check.library.empty()) return list_all(machine);
      return libraries.contains(check.library) ? libraries[check.library]
                                               : Answer{.outcome = Outcome::absent};
    });
  }
  std::vector<Finding> findings() { return diagnose(examination()); }

  ScratchFolder root;
  Variables variables;
  std::string loader_error;
  std::map<std::string, DeviceNode::Access> nodes;
  std::map<std::string, Answer> libraries;
  std::map<std::string, Answer> self_tests;

 private:
  Answer list_all(const Machine& machine) {
    Answer all;
    for (const Driver& driver : machine.drivers) {
      if (!driver.is_wanted() || !driver.flaw.empty() || !libraries.contains(driver.library))
        continue;
      const Answer& answer = libraries[driver.library];
      if (answer.outcome == Outcome::crashed || answer.outcome == Outcome::hung) return answer;
      all.devices.insert(all.devices.end(), answer.devices.begin(), answer.devices.end());
    }
    return all;
  }
};

TEST_F(Diagnose, AsksForTheLoaderOnceAndForADriverOnlyIfThereIsNone) {
  loader_error = "libOpenCL.so.1: cannot open shared object file";
  const auto lacks_loader = is_problem("no_loader", "apt install ocl-icd-libopencl1");
  libraries["libpocl.so.2"] = {};
  EXPECT_THAT(findings(), ElementsAre(lacks_loader));

  std::filesystem::remove(root.path / "etc/OpenCL/vendors/pocl.icd");
  EXPECT_THAT(findings(), ElementsAre(lacks_loader, is_problem("no_device", "pocl-opencl-icd")));

  plug_nvidia();
  install("nvidia", nvidia_library);
  EXPECT_THAT(findings(), ElementsAre(lacks_loader));
}

TEST_F(Diagnose, FollowsCondasLoaderToItsOwnDrivers) {
  root.write("proc/self/maps", "7f00-7f01 r--p 0 fe:00 1    /my env/lib/libOpenCL.so.1.0.0\n");
  root.write("my env/conda-meta/history", "");
  EXPECT_THAT(findings(), ElementsAre(is_problem("no_device", "ocl-icd-system")));

  plug_nvidia();
  libraries[nvidia_library] = {.devices = {seen_gpu("nvidia-1", Vendor::nvidia)}};
  EXPECT_THAT(findings(), ElementsAre(is_note("unregistered_driver", "ocl-icd-system")));

  root.write("my env/etc/OpenCL/vendors/ocl-icd-system/nvidia.icd", nvidia_library);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(Diagnose, FindsNothingWrongWithAWorkingMachine) {
  plug_nvidia();
  plug("0000:01:00.1", "0x10de\n", "snd_hda_intel", "0x040300\n");
  plug("0000:00:0b.0", "0x8086\n", "intel_vpu", "0x120000\n");
  plug("0000:07:00.0", "0x1a03\n", "ast");
  install("nvidia", nvidia_library, {.devices = {seen_gpu("nvidia-1", Vendor::nvidia, "0:1:0.0")}});

  EXPECT_THAT(findings(), IsEmpty());
  EXPECT_THAT(match_gpus(examination()), ElementsAre("nvidia-1"));
  EXPECT_EQ(describe_gpu(examination().machine.gpus[0]), "RTX 4090 10de:2684 at 0000:01:00.0");
}

TEST_F(Diagnose, NamesThePackageForTheVendorAndTheDistribution) {
  plug("0000:00:02.0", "0x8086\n", "i915");
  EXPECT_THAT(findings(), ElementsAre(is_problem("no_driver", "apt install intel-opencl-icd")));

  root.write("etc/os-release", "ID=manjaro\nID_LIKE=arch\n");
  EXPECT_THAT(findings(), ElementsAre(is_problem("no_driver", "pacman -S intel-compute-runtime")));
}

TEST_F(Diagnose, LooksAtTheKernelDriverFirst) {
  plug("0000:01:00.0", "0x10de\n", "");
  plug("0000:02:00.0", "0x10de\n", "vfio-pci");
  plug("0000:03:00.0", "0x10de\n", "nouveau");

  EXPECT_THAT(findings(), ElementsAre(is_problem("no_kernel_driver", "Secure Boot"),
                                      is_problem("wrong_kernel_driver", "ubuntu-drivers"),
                                      is_note("reserved_for_vm", "vfio")));
}

TEST_F(Diagnose, NamesTheGroupThatOwnsADeniedNode) {
  plug("0000:03:00.0", "0x1002\n", "amdgpu");
  install("amdocl64", "libamdocl64.so");
  nodes["/dev/kfd"] = DeviceNode::Access::denied;
  EXPECT_THAT(findings(), ElementsAre(is_problem("no_permission", "usermod -aG render")));

  root.write(".dockerenv", "");
  EXPECT_THAT(findings(), ElementsAre(is_problem("no_permission", "--group-add")));
}

TEST_F(Diagnose, TellsAContainerWithNoGpuFromOneWithItsShare) {
  root.write(".dockerenv", "");
  plug_nvidia();
  nodes["/dev/nvidia1"] = DeviceNode::Access::absent;
  EXPECT_THAT(findings(), ElementsAre(is_problem("not_in_container", "--gpus all")));

  plug("0000:02:00.0", "0x10de\n", "nvidia");
  install("nvidia", nvidia_library, {.devices = {seen_gpu("nvidia-2", Vendor::nvidia)}});
  EXPECT_THAT(findings(), ElementsAre(is_note("not_in_container", "--gpus all")));
  EXPECT_THAT(match_gpus(examination()), ElementsAre("", "nvidia-2"));
}

TEST_F(Diagnose, AsksForTheComputeCapabilityInAContainerWithNoLibrary) {
  root.write("run/.containerenv", "");
  plug_nvidia();

  EXPECT_THAT(findings(), ElementsAre(is_problem("no_driver", "CAPABILITIES=compute")));
}

TEST_F(Diagnose, SaysHowToRegisterADriverThatOnlyTandemFinds) {
  plug_nvidia();
  libraries[nvidia_library] = {.devices = {seen_gpu("nvidia-1", Vendor::nvidia)}};

  EXPECT_THAT(findings(), ElementsAre(is_note("unregistered_driver", "vendors/nvidia.icd")));
}

TEST_F(Diagnose, BlamesTheLoadersVariableForADriverThatItLeavesOut) {
  plug_nvidia();
  install("nvidia", nvidia_library, {.devices = {seen_gpu("nvidia-1", Vendor::nvidia)}});
  root.write("conda/vendors/pocl.icd", "libpocl.so.2");

  for (const char* chosen :
       {"/conda/vendors", "pocl.icd", "/conda/vendors/pocl.icd", "libpocl.so.2"}) {
    variables["OCL_ICD_VENDORS"] = chosen;
    EXPECT_THAT(findings(), ElementsAre(is_problem("hidden_by_variable", "Unset OCL_ICD_VENDORS")))
        << chosen;
  }
}

TEST_F(Diagnose, BlamesAVendorsVariableEvenWhenItIsEmpty) {
  plug_nvidia();
  install("nvidia", nvidia_library);
  variables["CUDA_VISIBLE_DEVICES"] = "";

  EXPECT_THAT(findings(), ElementsAre(is_problem("hidden_by_variable", "CUDA_VISIBLE_DEVICES")));
}

TEST_F(Diagnose, CallsAnIcdFileThatPointsNowhereAProblemOnlyIfAGpuNeedsIt) {
  install("amdocl64", "/opt/rocm-5.4/lib/libamdocl64.so", {.outcome = Outcome::absent});
  EXPECT_THAT(findings(), ElementsAre(is_note("library_missing", "amdocl64.icd")));

  plug("0000:03:00.0", "0x1002\n", "amdgpu");
  EXPECT_THAT(findings(), ElementsAre(is_problem("library_missing", "amdgpu-install")));
}

TEST_F(Diagnose, SeesWhyTheLoaderCannotReadAnIcdFile) {
  plug_nvidia();
  libraries[nvidia_library] = {};
  variables["OPENCL_VENDOR_PATH"] = "/etc/OpenCL/vendors";

  for (const char* text : {"libnvidia-opencl.so.1\r\n", "\xEF\xBB\xBFlibnvidia-opencl.so.1",
                           "libnvidia-opencl.so.1 \n", "libnvidia-opencl.so.1\n\n", "\n"}) {
    root.write("etc/OpenCL/vendors/nvidia.icd", text);
    EXPECT_THAT(findings(), ElementsAre(is_problem("bad_icd_file", "one line"))) << text;
  }
}

TEST_F(Diagnose, QuotesWhyALibraryDoesNotLoad) {
  plug("0000:00:02.0", "0x8086\n", "i915");
  install("intel", "/usr/lib/libigdrcl.so",
          {.outcome = Outcome::unloadable, .detail = "no libigdgmm"});

  EXPECT_THAT(findings(),
              ElementsAre(AllOf(is_problem("library_unloadable", "intel-opencl-icd"),
                                Field(&Finding::explanation, HasSubstr("no libigdgmm")))));
}

TEST_F(Diagnose, GoesThroughTheReasonsThatNvidiasDriverShowsNoCard) {
  plug_nvidia();
  install("nvidia", nvidia_library);
  EXPECT_THAT(findings(), ElementsAre(is_problem("unsupported", "modprobe -r nvidia_uvm")));

  nodes["/dev/nvidia-uvm"] = DeviceNode::Access::absent;
  EXPECT_THAT(findings(), ElementsAre(is_problem("no_compute_module", "nvidia-modprobe")));

  root.write("sys/module/nvidia/version", "550.54.14\n");
  root.write("usr/lib64/libnvidia-opencl.so.550.90.07", "");
  std::filesystem::create_symlink("libnvidia-opencl.so.550.90.07",
                                  root.path / "usr/lib64" / nvidia_library);
  EXPECT_THAT(findings(), ElementsAre(is_problem("version_mismatch", "Restart")));
}

TEST_F(Diagnose, OffersRusticlWhereItIsInstalledAndOff) {
  plug("0000:03:00.0", "0x1002\n", "amdgpu");
  install("rusticl", "libRusticlOpenCL.so.1");

  EXPECT_THAT(findings(),
              ElementsAre(is_problem("rusticl_not_enabled", "RUSTICL_ENABLE=radeonsi")));
}

TEST_F(Diagnose, KnowsWsl) {
  root.write("proc/sys/kernel/osrelease", "5.15.167.4-microsoft-standard-WSL2\n");
  EXPECT_THAT(findings(), ElementsAre(is_problem("wsl_no_gpu", "wsl --update")));

  root.write("dev/dxg", "");
  EXPECT_THAT(findings(), ElementsAre(is_problem("wsl_no_driver", "NVIDIA has no OpenCL")));

  install("intel", "libigdrcl.so", {.devices = {seen_gpu("intel-1", Vendor::intel)}});
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(Diagnose, NamesTheDriverThatCrashesAndStillTestsTheOthers) {
  install("mesa", "libMesaOpenCL.so.1", {.outcome = Outcome::crashed});

  EXPECT_THAT(findings(),
              ElementsAre(is_problem("driver_crashes", "remove /etc/OpenCL/vendors/mesa.icd")));
  EXPECT_THAT(examination().devices, testing::SizeIs(1));
}

TEST_F(Diagnose, SaysSoWhenDriversFailOnlyTogether) {
  Examination evidence = examination();
  evidence.listing = {.outcome = Outcome::crashed};

  EXPECT_THAT(diagnose(evidence), ElementsAre(is_problem("listing_fails", "LLVM")));
}

TEST_F(Diagnose, SaysHowToLeaveOutADeviceThatFailsItsTest) {
  self_tests["cpu-1"] = {.outcome = Outcome::hung};

  EXPECT_THAT(findings(), ElementsAre(is_problem("self_test_fails", "TANDEM_DEVICES=-cpu-1")));
}

TEST_F(Diagnose, OffersPoclToAMachineWithNothing) {
  std::filesystem::remove_all(root.path / "etc/OpenCL");

  EXPECT_THAT(findings(), ElementsAre(is_problem("no_device", "pocl-opencl-icd")));
}

TEST(DiagnoseWindows, MatchesAdaptersByLuidAndKnowsTheRegistry) {
  SeenDevice second = seen_gpu("nvidia-2", Vendor::nvidia);
  second.luid = "two";
  const Examination evidence{.machine = {.family = Machine::Family::windows,
                                         .gpus = {{.vendor = Vendor::nvidia, .luid = "one"},
                                                  {.vendor = Vendor::nvidia, .luid = "two"},
                                                  {.vendor = Vendor::amd},
                                                  {.name = "Microsoft Basic Display Adapter"}}},
                             .drivers = {{{.library = R"(C:\Windows\nvopencl64.dll)"}},
                                         {{.library = R"(C:\Windows\amdocl64.dll)",
                                           .standing = Driver::Standing::disabled}}},
                             .devices = {{second}}};

  EXPECT_THAT(match_gpus(evidence), ElementsAre("", "nvidia-2", "", ""));
  EXPECT_THAT(diagnose(evidence), ElementsAre(is_problem("unsupported", "NVIDIA's own site"),
                                              is_problem("driver_disabled", "DWORD"),
                                              is_problem("no_kernel_driver", "graphics driver")));
}

TEST(ReadAnswer, TakesAChildThatExitsEarlyForACrashAndQuotesIt) {
  const Answer answer =
      read_answer({.output = "tandem-doctor 7.zz\nAbort was called at line 54\n"});

  EXPECT_EQ(answer.outcome, Outcome::crashed);
  EXPECT_THAT(answer.detail, HasSubstr("Abort was called at line 54"));
}

}  // namespace
}  // namespace tandem::platform::doctor
