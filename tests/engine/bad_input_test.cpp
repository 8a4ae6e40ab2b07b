#include <array>
#include <limits>

#include "engine/fixture.hpp"

namespace tandem::test {
namespace {

constexpr const char* bad_input_source = R"(
kernel void scale(global float* values, float by, local float* spare, uint count) {
  values[get_global_id(0)] *= by;
}
kernel void triples(global float3* points) { points[get_global_id(0)] = 0; }
kernel __attribute__((reqd_work_group_size(4, 1, 1))) void fours(global float* values) { *values = 0; }
)";

class BadInput : public testing::Test {
 protected:
  void TearDown() override { EXPECT_THAT(values, Each(1.0F)) << "the caller's memory changed"; }

  /// The message of the ArgumentError that the launch must throw.
  template <class... Args>
  std::string refusal(const char* kernel, Args&&... args) {
    try {
      engine.run(engine.compile(bad_input_source, kernel), std::forward<Args>(args)...);
    } catch (const ArgumentError& error) {
      return error.what();
    }
    ADD_FAILURE() << "the launch was accepted";
    return {};
  }

  std::string refusal_of(const Memory& array, const Grid& grid = Grid{64},
                         const RunOptions& options = {}) {
    return refusal("scale", options, grid, array, 2.0F, spare, 1U);
  }

  Engine& engine = Engines::on(Path::in_place);
  std::vector<float> values = std::vector<float>(64, 1.0F);
  const Local spare = local<float>(4);
};

TEST_F(BadInput, ASelectorThatMatchesNothingListsWhatExists) {
  EXPECT_THAT([] { Engine{"voodoo"}; },
              ThrowsMessage<ArgumentError>(AllOf(HasSubstr("voodoo"), HasSubstr("cpu-"))));
}

TEST_F(BadInput, ASyntaxErrorNamesTheDeviceAndTheUsersLine) {
  EXPECT_THAT(
      [&] { (void)engine.compile("kernel void k(global int* a) {\n\n  a[0] = oops;\n}", "k"); },
      ThrowsMessage<BuildError>(
          AllOf(HasSubstr(":3:"), HasSubstr("oops"), HasSubstr(engine.devices()[0].name))));
}

TEST_F(BadInput, AnUnknownKernelListsThoseThatExist) {
  EXPECT_THAT(refusal("scael", Grid{1}),
              AllOf(HasSubstr("'scael'"), HasSubstr("scale, triples, fours")));
}

TEST_F(BadInput, AWrongCountListsTheParameters) {
  EXPECT_THAT(refusal("scale", Grid{64}, inout(values)),
              HasSubstr("4 arguments (values, by, spare, count)"));
}

TEST_F(BadInput, AWrongKindNamesTheArgument) {
  EXPECT_THAT(refusal("scale", Grid{64}, 1.0F, 2.0F, spare, 1U),
              HasSubstr("argument 1 ('values')"));
  EXPECT_THAT(refusal("scale", Grid{64}, inout(values), in(values), spare, 1U),
              HasSubstr("argument 2 ('by')"));
  EXPECT_THAT(refusal("scale", Grid{64}, inout(values), 2.0F, nullptr, 1U), HasSubstr("local<T>"));
}

TEST_F(BadInput, AWrongTypeNamesBoth) {
  std::vector<int> integers(64);
  std::vector<std::array<float, 3>> packed(64);

  EXPECT_THAT(refusal("scale", Grid{64}, inout(values), 2, spare, 1U),
              AllOf(HasSubstr("float"), HasSubstr("given int")));
  EXPECT_THAT(refusal("scale", Grid{64}, inout(values), 2.0, spare, 1U), HasSubstr("given double"));
  EXPECT_THAT(refusal("scale", Grid{64}, inout(values), 2.0F, spare, std::int64_t{1}),
              HasSubstr("given long"));
  EXPECT_THAT(refusal("scale", Grid{64}, inout(values), 2.0F, spare, -1),
              HasSubstr("does not fit"));
  EXPECT_THAT(refusal_of(inout(integers)), HasSubstr("given int"));
  EXPECT_THAT(refusal("triples", Grid{48}, out(packed)), HasSubstr("float3 (16 bytes)"));
}

TEST_F(BadInput, AnArrayTooShortForItsReachGivesBothSizes) {
  EXPECT_THAT(refusal_of(inout(values).per_item(), Grid{65}),
              AllOf(HasSubstr("needs 65"), HasSubstr("holds 64")));
  EXPECT_THAT(refusal_of(inout(values).per_item(), Grid{80}.local(16)), HasSubstr("needs 65"));
  EXPECT_THAT(refusal_of(inout(values).per_item(), Grid{64}.offset(1)), HasSubstr("needs 65"));
  EXPECT_THAT(refusal_of(inout(values).per_row(9), Grid{8, 8}), HasSubstr("needs 71"));
  EXPECT_THAT(refusal_of(inout(values).per_item().planes(2, 40), Grid{32}), HasSubstr("needs 72"));
  EXPECT_THAT(refusal_of(inout(values).per_item(std::uint64_t{1} << 63)), HasSubstr("holds 64"));
}

TEST_F(BadInput, ADeclarationThatMakesNoSenseSaysWhatToAdd) {
  EXPECT_THAT(refusal_of(inout(values).per_group()), HasSubstr("stated local size"));
  EXPECT_THAT(refusal_of(inout(values).per_item().halo(1)), HasSubstr("only `in`"));
  EXPECT_THAT(refusal_of(in(values).halo(1)), HasSubstr("Add per_item"));
  EXPECT_THAT(refusal_of(inout(values).per_item(0)), HasSubstr("at least 1"));
  EXPECT_THAT(refusal_of(inout(values).reduced(Reduction::bit_or)), HasSubstr("integers"));
  EXPECT_THAT(refusal_of(out(values).appended(3)), HasSubstr("counter"));
}

TEST_F(BadInput, ABadGridIsRefused) {
  constexpr auto huge = std::uint64_t{1} << 40;

  EXPECT_THAT(refusal_of(inout(values), Grid{huge, huge}), HasSubstr("overflows"));
  EXPECT_THAT(refusal_of(inout(values), Grid{2}.offset(~std::uint64_t{0})), HasSubstr("overflows"));
  EXPECT_THAT(refusal_of(inout(values), Grid{64}.local(5)), HasSubstr("does not divide"));
  EXPECT_THAT(refusal_of(inout(values), Grid{64}.local(0)), HasSubstr("does not divide"));
  EXPECT_THAT(refusal_of(inout(values), Grid{8, 8}.local(8)), HasSubstr("one number for each"));
  EXPECT_THAT(refusal_of(inout(values).per_item(), Grid{1 << 20}.local(1 << 20)),
              HasSubstr("smaller local size"));
  EXPECT_THAT(refusal("fours", Grid{64}.local(8), inout(values)),
              HasSubstr("requires work-groups of 4"));
  EXPECT_THROW(Grid{-1}, ArgumentError);
}

TEST_F(BadInput, TooMuchLocalMemoryIsRefused) {
  EXPECT_THAT(refusal("scale", Grid{64}, inout(values), 2.0F, local<float>(1 << 30), 1U),
              HasSubstr("local memory"));
}

TEST_F(BadInput, ABadSplitIsRefused) {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  for (const auto& split : {std::vector<double>{1}, {1, 1, 1}, {0, 0}, {1, -1}, {nan, 1}}) {
    EXPECT_THAT(refusal_of(inout(values), Grid{64}, {.split = split}), HasSubstr("split"));
  }
  EXPECT_THAT(refusal_of(inout(values), Grid{64}, {.device = 2}), HasSubstr("2 devices"));
}

TEST_F(BadInput, AKernelBelongsToItsEngine) {
  const Kernel foreign = Engines::on(Path::staged).compile(common_source, "evens");

  EXPECT_THAT([&] { engine.run(foreign, Grid{1}, out(values), 1); },
              ThrowsMessage<ArgumentError>(HasSubstr("another engine")));
}

TEST_F(BadInput, SubmitRefusesATemporaryRange) {
  const Kernel add = engine.compile(common_source, "add");
  std::vector<int> c(4);

  EXPECT_THAT([&] { (void)engine.submit(add, Grid{4}, in(counting(4)), in(c), out(c)); },
              ThrowsMessage<ArgumentError>(HasSubstr("temporary")));
}

}  // namespace
}  // namespace tandem::test
