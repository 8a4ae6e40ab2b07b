#include "platform/selector.hpp"

#include "platform/scratch.hpp"
#include "tandem/error.hpp"

namespace tandem::platform {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Inventory workstation() {
  Inventory inventory;
  const auto add = [&](const char* id, const char* name, Vendor vendor, DeviceKind kind,
                       const char* platform, const char* duplicate_of = "") {
    inventory.devices.push_back({.info = {.index = inventory.devices.size(),
                                          .id = id,
                                          .name = name,
                                          .vendor = vendor,
                                          .kind = kind,
                                          .platform = platform,
                                          .duplicate_of = duplicate_of}});
  };
  add("intel-1a", "Intel(R) Iris(R) Xe Graphics", Vendor::intel, DeviceKind::igpu, "NEO");
  add("nvidia-2b", "GeForce RTX 4090", Vendor::nvidia, DeviceKind::dgpu, "CUDA");
  add("nvidia-2b-2", "GeForce RTX 4090", Vendor::nvidia, DeviceKind::dgpu, "CUDA");
  add("cpu-3c", "pthread-Ryzen 9", Vendor::amd, DeviceKind::cpu, "Portable Computing Language");
  add("intel-4d", "Mesa Intel(R) Xe", Vendor::intel, DeviceKind::igpu, "rusticl", "intel-1a");
  add("cpu-5e", "llvmpipe", Vendor::other, DeviceKind::cpu, "Clover", "cpu-3c");
  inventory.devices[3].platform_vendor = "The pocl project";
  return inventory;
}

std::vector<std::size_t> selected_by(std::string_view selector) {
  std::vector<std::size_t> indices;
  for (const Device& device : select(workstation(), selector)) indices.push_back(device.info.index);
  return indices;
}

TEST(Select, SkipsDuplicatesForKindsAndAll) {
  EXPECT_THAT(selected_by("all"), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(selected_by("gpu"), ElementsAre(0, 1, 2));
  EXPECT_THAT(selected_by("igpu"), ElementsAre(0));
  EXPECT_THAT(selected_by("dgpu"), ElementsAre(1, 2));
  EXPECT_THAT(selected_by("cpu"), ElementsAre(3));
}

TEST(Select, TakesADeviceThatCutsLoopsShortOnlyForATermThatMatchesNoOther) {
  Inventory inventory = workstation();
  inventory.devices = {inventory.devices[1], inventory.devices[5]};
  inventory.devices[1].info.duplicate_of.clear();
  inventory.devices[1].claims.name = "llvmpipe (LLVM 15)";
  const auto ids = [&](std::string_view selector) {
    std::vector<std::string> found;
    for (const Device& device : select(inventory, selector)) found.push_back(device.info.id);
    return found;
  };

  EXPECT_THAT(ids("all"), ElementsAre("nvidia-2b"));
  EXPECT_THAT(ids("gpu,llvmpipe"), ElementsAre("nvidia-2b", "cpu-5e"));
  inventory.devices.erase(inventory.devices.begin());
  EXPECT_THAT(ids("all"), ElementsAre("cpu-5e"));
}

TEST(Select, TakesADuplicateOnlyForATermThatMatchesNothingElse) {
  EXPECT_THAT(selected_by("intel"), ElementsAre(0));
  EXPECT_THAT(selected_by("pocl,rusticl"), ElementsAre(3, 4));
  EXPECT_THAT(selected_by("5"), ElementsAre(5));
  EXPECT_THAT(selected_by("intel-4d"), ElementsAre(4));
}

TEST(Select, MatchesVendorsNamePartsAndWholeIds) {
  EXPECT_THAT(selected_by("nvidia"), ElementsAre(1, 2));
  EXPECT_THAT(selected_by("4090"), ElementsAre(1, 2));
  EXPECT_THAT(selected_by("iris xe"), ElementsAre(0));
  EXPECT_THAT(selected_by("nvidia-2b"), ElementsAre(1));
}

TEST(Select, IgnoresCaseSpacesOrderAndRepeats) {
  EXPECT_THAT(selected_by("  CPU , GeForce,1,, - 2 ,\r\n"), ElementsAre(1, 3));
}

TEST(Select, TakesExclusionsAloneToMeanAllBut) {
  EXPECT_THAT(selected_by("-dgpu"), ElementsAre(0, 3));
  EXPECT_THAT(selected_by("-0,-cpu,-voodoo"), ElementsAre(1, 2));
  EXPECT_THAT(selected_by("-cpu,clover,0"), ElementsAre(0));
}

TEST(Select, ListsWhatExistsWhenATermMatchesNothing) {
  EXPECT_THAT([] { selected_by("gpu,Voodoo"); },
              ThrowsMessage<ArgumentError>(AllOf(HasSubstr("no device matches 'Voodoo'"),
                                                 HasSubstr("1: GeForce RTX 4090"),
                                                 HasSubstr("duplicate of cpu-3c"))));
}

TEST(Select, DoesNotTakeAnIndexOutOfRangeForPartOfAName) {
  EXPECT_THROW(selected_by("9"), ArgumentError);
  EXPECT_THROW(selected_by("99999999999999999999999"), ArgumentError);
}

TEST(Select, RefusesToLeaveNothing) {
  EXPECT_THAT([] { selected_by("gpu,-all"); },
              ThrowsMessage<ArgumentError>(HasSubstr("leaves no")));
  EXPECT_THAT([] { selected_by("gpu,-"); },
              ThrowsMessage<ArgumentError>(HasSubstr("needs a term")));
}

TEST(Select, FallsBackOnTheEnvironmentAndNamesItInErrors) {
  {
    const ScopedVariable variable("TANDEM_DEVICES", std::nullopt);
    EXPECT_THAT(selected_by(""), ElementsAre(0, 1, 2, 3));
  }
  {
    const ScopedVariable variable("TANDEM_DEVICES", "igpu");
    EXPECT_THAT(selected_by(" "), ElementsAre(0));
    EXPECT_THAT(selected_by("cpu"), ElementsAre(3));
  }
  const ScopedVariable variable("TANDEM_DEVICES", "voodoo");
  EXPECT_THAT([] { selected_by(""); }, ThrowsMessage<ArgumentError>(HasSubstr("TANDEM_DEVICES")));
}

TEST(Select, SendsAMachineWithNoDeviceToTheDoctor) {
  EXPECT_THAT(
      [] { (void)select({.problems = {"platform X: broken"}}, "gpu"); },
      ThrowsMessage<DeviceError>(AllOf(HasSubstr("tandem doctor"), HasSubstr("X: broken"))));
}

}  // namespace
}  // namespace tandem::platform
