// Which entries a kernel gets, and which of them runs a piece.
#include "analysis/support.hpp"

namespace tandem::analysis {
namespace {

constexpr const char* elementwise_source =
    "kernel void k(global const short* a, global int* b, int n) {"
    "  int i = get_global_id(0); if (i < n) b[i] = a[i]; }";
constexpr const char* stencil_source =
    "kernel void k(global const int* a, global int* b, int n) {"
    "  int i = get_global_id(1) * n + get_global_id(0); b[i] = a[i - n] + a[i + n]; }";

std::string entry_names(const std::string& source, Target target = {}) {
  std::string names;
  const Analysis analysis = analyse(source, "", {}, target);
  for (const Entry& entry : analysis.kernels.at(0).entries) names += entry.name + " ";
  return names;
}

/// The entry and the offset for `items` from `first` on, in groups of 64, with these shifts.
std::string launch_of(const char* source, std::uint64_t first, std::uint64_t items,
                      std::int64_t shift_a, std::int64_t shift_b) {
  const std::int64_t shifts[] = {shift_a, shift_b, 0};
  const PieceIds ids{.first_item = {first},
                     .items = {items, 1, 1},
                     .launched = {(items + 63) / 64 * 64, 1, 1},
                     .global_size = {first + items, 1, 1},
                     .shifts = shifts};
  for (const Entry& entry : last_kernel(source).entries) {
    if (const auto offset = entry.offset_for(ids))
      return entry.name + " at " + std::to_string((*offset)[0]);
  }
  return "none";
}

TEST(Entries, AreSpecialisedOnlyForALightKernelOnAGpu) {
  EXPECT_EQ(entry_names(elementwise_source), "tandem_even_k tandem_ragged_k k ");
  EXPECT_EQ(entry_names(stencil_source), "tandem_whole_k tandem_sliced_k tandem_ragged_k k ");
  EXPECT_EQ(entry_names(elementwise_source, {.is_cpu = true}), "k ");
  EXPECT_EQ(entry_names("void f(global int* a) {" + repeated("++*a;", 200) +
                        "} kernel void k(global int* a) { f(a); }"),
            "k ");
}

TEST(Entries, AddNothingToAWideIdThatTheKernelComputesWith) {
  const auto first_entry = [](const std::string& body) {
    return last_kernel("kernel void k(global float* a, int n) {" + body + "}").entries.at(0).name;
  };

  EXPECT_EQ(first_entry("size_t i = get_global_id(0); a[i] = i;"), "tandem_whole_k");
  EXPECT_EQ(first_entry("a[get_global_id(0)] = get_global_id(0) % n;"), "tandem_whole_k");
  EXPECT_EQ(first_entry("size_t i = get_global_id(0); if (i < n) a[i] = (int)i;"), "tandem_even_k");
  EXPECT_EQ(first_entry("int i = get_global_id(0); a[i] = i;"), "tandem_even_k");
}

TEST(Entries, LeaveInTheKernelWhatOnlyAKernelMayHave) {
  EXPECT_EQ(entry_names("kernel void k(global int* a) { local int x; x = 1; *a = x; }"), "k ");
  EXPECT_EQ(entry_names("typedef constant int C; kernel void k() { C x[] = {1}; }"), "k ");
  EXPECT_EQ(entry_names("kernel void k() __attribute__((vec_type_hint(int))) {}"), "k ");
  EXPECT_EQ(entry_names("kernel void k() { printf(__func__); }"), "k ");
}

TEST(Entries, OfAnElementwiseKernelRunBuffersThatStartAtOneElement) {
  EXPECT_EQ(launch_of(elementwise_source, 0, 128, 0, 0), "tandem_even_k at 0");
  EXPECT_EQ(launch_of(elementwise_source, 640, 128, 0, 0), "tandem_even_k at 640");
  EXPECT_EQ(launch_of(elementwise_source, 640, 128, -1200, -2400), "tandem_even_k at 40");
  EXPECT_EQ(launch_of(elementwise_source, 0, 128, 20, 40), "tandem_even_k at 10");
  EXPECT_EQ(launch_of(elementwise_source, 640, 100, -1280, -2560), "tandem_ragged_k at 0");

  EXPECT_EQ(launch_of(elementwise_source, 640, 128, -1280, -1280), "k at 0");
  EXPECT_EQ(launch_of(elementwise_source, 640, 128, -1280, -2562), "k at 0");
  EXPECT_EQ(launch_of(elementwise_source, 640, 128, -1282, -2564), "k at 0");
}

TEST(Entries, OfAnotherLightKernelRunAnyBuffers) {
  EXPECT_EQ(launch_of(stencil_source, 640, 128, 0, 0), "tandem_whole_k at 640");
  EXPECT_EQ(launch_of(stencil_source, 640, 128, 0, -4), "tandem_sliced_k at 640");
  EXPECT_EQ(launch_of(stencil_source, 640, 100, 0, 0), "tandem_ragged_k at 640");
}

TEST(Entries, LeaveIdsThatDoNotFitAnIntToTheGeneralOne) {
  constexpr std::int64_t limit = std::int64_t{1} << 31;

  EXPECT_EQ(launch_of(stencil_source, limit - 128, 64, 0, 0), "tandem_whole_k at 2147483520");
  EXPECT_EQ(launch_of(stencil_source, limit - 64, 128, 0, 0), "k at 0");
  EXPECT_EQ(launch_of(elementwise_source, limit - 10, 5, 0, 0), "k at 0");
  EXPECT_EQ(launch_of(elementwise_source, limit, 64, -2 * limit, -4 * limit), "k at 0");
  EXPECT_EQ(launch_of(elementwise_source, 0, 64, 2 * limit, 4 * limit), "k at 0");
}

}  // namespace
}  // namespace tandem::analysis
