#include "engine/fixture.hpp"

namespace tandem::test {
namespace {

class Verify : public testing::Test {
 protected:
  template <class... Args>
  Report run(const char* kernel, Args&&... args) {
    return engine.run(engine.compile(common_source, kernel), {.split = {1, 1}, .verify = true},
                      Grid{90}, std::forward<Args>(args)...);
  }

  Engine& engine = Engines::on(Path::staged);
  const std::vector<int> a = counting(90, 5);
  std::vector<int> b = std::vector<int>(90, -1);
};

TEST_F(Verify, TrueDeclarationsPassAndTheKernelIsAppliedOnce) {
  run("smooth", in(a).per_item().halo(1), out(b).per_item(), 90);
  run("step_on", inout(b).per_item(), 0);

  EXPECT_EQ(b[45], 450);
}

TEST_F(Verify, AMissingHaloNamesTheInputAndTheFirstWrongElement) {
  EXPECT_THAT([&] { run("smooth", in(a).per_item(), out(b).per_item(), 90); },
              ThrowsMessage<VerifyError>(AllOf(HasSubstr("argument 1 ('a'): it is read outside"),
                                               HasSubstr("element 29 of argument 2"))));
  EXPECT_THAT(b, Each(-1));
}

TEST_F(Verify, AWriteOutsideTheReachNamesTheOutputAndTheElement) {
  EXPECT_THAT([&] { run("reverse", in(a).per_item(), out(b).per_item()); },
              ThrowsMessage<VerifyError>(HasSubstr("argument 2 ('b'): element 60 is written")));
}

TEST_F(Verify, AWriteOutsideTheReachOfAnInputIsFoundToo) {
  EXPECT_THAT([&] { run("reverse", in(a).per_item(), in(b).per_item()); },
              ThrowsMessage<VerifyError>(HasSubstr("argument 2 ('b'): element 60 is written")));
}

TEST_F(Verify, TheWrongReductionIsFound) {
  std::vector<int> bins(8);

  EXPECT_THAT([&] { run("tally", in(a).per_item(), inout(bins).reduced(Reduction::max)); },
              ThrowsMessage<VerifyError>(HasSubstr("('bins')")));
  run("tally", in(a).per_item(), inout(bins).reduced(Reduction::sum));
  EXPECT_EQ(std::accumulate(bins.begin(), bins.end(), 0), 90);
}

}  // namespace
}  // namespace tandem::test
