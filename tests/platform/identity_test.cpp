#include "platform/identity.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>
#include <set>

namespace tandem::platform {
namespace {

using testing::ElementsAre;

Claims gpu_claims(std::size_t platform_number, std::string platform, std::string name,
                  std::uint32_t vendor_id, std::optional<unsigned> bus = std::nullopt) {
  Claims claims{.platform_number = platform_number,
                .platform = std::move(platform),
                .name = std::move(name),
                .vendor_id = vendor_id};
  if (bus) claims.pci = PciAddress{.domain = 0, .bus = *bus};
  return claims;
}

Claims cpu_claims(std::size_t platform_number, std::string platform, std::string name) {
  return {.platform_number = platform_number,
          .platform = std::move(platform),
          .name = std::move(name),
          .type = Claims::Type::cpu};
}

std::vector<std::size_t> preferred_of(const std::vector<Claims>& devices) {
  return preferred_entries(devices);
}

TEST(VendorOf, BelievesAGpusPciIdOverALayeredDriversName) {
  EXPECT_EQ(vendor_of({.name = "GeForce RTX 3060", .vendor = "Microsoft", .vendor_id = 0x10de}),
            Vendor::nvidia);
  EXPECT_EQ(vendor_of({.vendor = "Advanced Micro Devices, Inc.", .vendor_id = 0x1021d00}),
            Vendor::amd);
  EXPECT_EQ(vendor_of({.name = "Mali-G78", .vendor = "ARM", .vendor_id = 0x13b5}), Vendor::other);
}

TEST(VendorOf, BelievesACpusNameOverItsRuntimesId) {
  EXPECT_EQ(vendor_of({.name = "AMD Ryzen 7 5800X",
                       .vendor = "Intel(R) Corporation",
                       .vendor_id = 0x8086,
                       .type = Claims::Type::cpu}),
            Vendor::amd);
  EXPECT_EQ(vendor_of({.name = "pthread-znver3",
                       .vendor = "AuthenticAMD",
                       .vendor_id = 0x8086,
                       .type = Claims::Type::cpu}),
            Vendor::amd);
}

TEST(KindOf, TellsIntegratedFromDiscreteWhateverTheDriverClaims) {
  const auto kind = [](const char* name, std::uint32_t vendor_id, bool unified) {
    return kind_of({.name = name, .vendor_id = vendor_id, .unified_memory = unified});
  };
  EXPECT_EQ(kind("Intel(R) Arc(TM) Graphics", 0x8086, true), DeviceKind::igpu);
  EXPECT_EQ(kind("Intel(R) Arc(TM) A770 Graphics", 0x8086, false), DeviceKind::dgpu);
  EXPECT_EQ(kind("Mesa Intel(R) Arc(tm) A770 Graphics (DG2)", 0x8086, true), DeviceKind::dgpu);
  EXPECT_EQ(kind("AMD Radeon 780M (gfx1103)", 0x1002, false), DeviceKind::igpu);
  EXPECT_EQ(kind("AMD Radeon(TM) Graphics", 0x1002, false), DeviceKind::igpu);
  EXPECT_EQ(kind("AMD Radeon RX 7900 XTX (gfx1100)", 0x1002, false), DeviceKind::dgpu);
  EXPECT_EQ(kind("NVIDIA Tegra Orin", 0x10de, true), DeviceKind::igpu);
  EXPECT_EQ(kind("llvmpipe (LLVM 15.0.6, 256 bits)", 0, true), DeviceKind::cpu);
}

TEST(KindOf, DoesNotTakeACardForAnApuBecauseItsNameIsUnknown) {
  // ROCm gives this name to any board that is missing from the system's list of names.
  EXPECT_EQ(kind_of({.name = "AMD Radeon Graphics (gfx1100)", .vendor_id = 0x1002}),
            DeviceKind::dgpu);
}

TEST(PreferredEntries, PrefersTheVendorsDriverWhereverItIsListed) {
  EXPECT_THAT(
      preferred_of({gpu_claims(1, "Clover", "AMD Radeon RX 580 Series (polaris10)", 0x1002),
                    gpu_claims(2, "rusticl", "Another name", 0x1002, 5),
                    gpu_claims(3, "AMD Accelerated", "AMD Radeon RX 580 (gfx803)", 0x1002, 5)}),
      ElementsAre(2, 2, 2));
}

TEST(PreferredEntries, PairsIdenticalCardsOffWhenOnlyNamesCanBeCompared) {
  EXPECT_THAT(preferred_of({gpu_claims(1, "NVIDIA CUDA", "RTX 3060", 0x10de, 1),
                            gpu_claims(1, "NVIDIA CUDA", "RTX 3060", 0x10de, 2),
                            gpu_claims(2, "OpenCLOn12", "RTX 3060", 0x10de),
                            gpu_claims(2, "OpenCLOn12", "RTX 3060", 0x10de),
                            gpu_claims(2, "OpenCLOn12", "RTX 3060", 0x10de)}),
              ElementsAre(0, 1, 0, 1, 4));
}

TEST(PreferredEntries, KeepsCardsOfOneNameInDifferentSlotsApart) {
  EXPECT_THAT(preferred_of({gpu_claims(1, "AMD Accelerated", "RX 580", 0x1002, 1),
                            gpu_claims(2, "rusticl", "RX 580", 0x1002, 2)}),
              ElementsAre(0, 1));
}

TEST(PreferredEntries, KeepsACardThatOnlyMesaDrives) {
  EXPECT_THAT(preferred_of({gpu_claims(1, "AMD Accelerated", "RX 7900 XTX (gfx1100)", 0x1002, 1),
                            gpu_claims(2, "Clover", "RX 580 (polaris10)", 0x1002)}),
              ElementsAre(0, 1));
}

TEST(PreferredEntries, MatchesByLuidBeforeByName) {
  std::vector devices{
      gpu_claims(1, "NVIDIA CUDA", "RTX", 0x10de), gpu_claims(1, "NVIDIA CUDA", "RTX", 0x10de),
      gpu_claims(2, "OpenCLOn12", "RTX", 0x10de), gpu_claims(2, "OpenCLOn12", "RTX", 0x10de)};
  devices[0].luid = devices[3].luid = "first";
  devices[1].luid = "second";

  EXPECT_THAT(preferred_of(devices), ElementsAre(0, 1, 1, 0));
}

TEST(PreferredEntries, TakesDifferentUuidsForDifferentCardsOnlyFromTheVendorsOwnDrivers) {
  std::vector devices{gpu_claims(1, "Intel(R) OpenCL Graphics", "Intel(R) Arc(TM) A770", 0x8086),
                      gpu_claims(2, "Intel(R) OpenCL Graphics", "Intel(R) Arc(TM) A770", 0x8086)};
  devices[0].uuid = "one";
  devices[1].uuid = "two";
  EXPECT_THAT(preferred_of(devices), ElementsAre(0, 1));

  devices[1].platform = "rusticl";
  EXPECT_THAT(preferred_of(devices), ElementsAre(0, 0));
}

TEST(PreferredEntries, KnowsIntegratedGraphicsUnderAnyName) {
  std::vector devices{
      gpu_claims(1, "rusticl", "Mesa Intel(R) Xe Graphics (TGL GT2)", 0x8086),
      gpu_claims(2, "Intel(R) OpenCL HD Graphics", "Intel(R) Graphics [0x9a49]", 0x8086)};
  devices[0].unified_memory = devices[1].unified_memory = true;

  EXPECT_THAT(preferred_of(devices), ElementsAre(1, 1));
}

TEST(PreferredEntries, UsesOneCpuRuntimeWithAllItsDevices) {
  EXPECT_THAT(preferred_of({cpu_claims(1, "rusticl", "llvmpipe (LLVM 15)"),
                            cpu_claims(2, "Portable Computing Language", "basic"),
                            cpu_claims(2, "Portable Computing Language", "pthread"),
                            cpu_claims(3, "Intel(R) OpenCL", "Intel(R) Core(TM) i7")}),
              ElementsAre(1, 1, 2, 1));
}

TEST(PreferredEntries, LeavesOneEntryForEachCardOfAnyMachine) {
  std::mt19937 random(7);
  for (int machine = 0; machine < 500; ++machine) {
    const unsigned cards = 1 + random() % 5;
    std::vector<std::string> models(cards);
    for (std::string& model : models) model = random() % 2 == 0 ? "RX 580" : "RX 6600";
    std::vector<Claims> devices;
    std::size_t number = 0;
    for (const char* platform : {"AMD Accelerated", "rusticl", "Clover"}) {
      const bool gives_address = random() % 2 == 0;
      ++number;
      for (unsigned bus = 0; bus < cards; ++bus) {
        devices.push_back(gpu_claims(number, platform, models[bus], 0x1002, bus));
        if (!gives_address) devices.back().pci.reset();
      }
    }
    std::ranges::shuffle(devices, random);

    const auto preferred = preferred_of(devices);

    ASSERT_EQ(std::set(preferred.begin(), preferred.end()).size(), cards) << machine;
    for (const std::size_t entry : preferred)
      ASSERT_EQ(devices[entry].platform_number, 1) << machine;
  }
}

TEST(StableIds, OutlastDriverUpdatesRestartsAndReordering) {
  std::vector before{gpu_claims(1, "rusticl", "RX 580 (polaris10, LLVM 15.0.6)", 0x1002, 1),
                     gpu_claims(1, "rusticl", "RX 580 (polaris10, LLVM 15.0.6)", 0x1002, 2)};
  std::vector after{gpu_claims(3, "rusticl", "RX 580 (polaris10, LLVM 19.1.0)", 0x1002, 2),
                    gpu_claims(3, "rusticl", "RX 580 (polaris10, LLVM 19.1.0)", 0x1002, 1)};
  after[0].luid = "new";

  const auto ids = stable_ids(before);

  EXPECT_NE(ids[0], ids[1]);
  EXPECT_THAT(stable_ids(after), ElementsAre(ids[1], ids[0]));
}

TEST(StableIds, NumberDevicesThatNothingTellsApart) {
  const auto ids = stable_ids(std::vector(3, gpu_claims(1, "Clover", "RX 580", 0x1002)));

  EXPECT_THAT(ids, ElementsAre(testing::StartsWith("amd-"), ids[0] + "-2", ids[0] + "-3"));
}

}  // namespace
}  // namespace tandem::platform
