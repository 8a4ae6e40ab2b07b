// Ways of calling the API that come naturally to someone who has not read it.
#include <filesystem>
#include <fstream>

#include "engine/fixture.hpp"
#include "platform/discovery.hpp"

namespace tandem::test {
namespace {

TEST(Api, MakesAnEngineFromOneDeviceId) {
  const std::vector<platform::Device> devices = platform::discover().devices;
  cl_device_id id = devices.back().handle();

  const Engine plain(id);
  const Engine with_options(id, {.disk_cache = false});

  const auto that_device = ElementsAre(testing::Field(&Device::name, devices.back().info.name));
  EXPECT_THAT(plain.devices(), that_device);
  EXPECT_THAT(with_options.devices(), that_device);
}

TEST(Api, TakesOptionsInBraces) {
  const std::string first = "0";

  EXPECT_EQ(Engine({.devices = "0"}).devices().size(), 1);
  EXPECT_EQ(Engine({.devices = first}).devices().size(), 1);
  EXPECT_EQ((Engine{{.devices = "0", .disk_cache = false}}).devices().size(), 1);
  EXPECT_EQ(Engine({.max_cpu_threads = 0}).devices().size(), Engine({}).devices().size());
  static_assert(std::is_nothrow_move_constructible_v<Engine> &&
                !std::is_copy_constructible_v<Engine>);
}

TEST(Api, TakesAGridsNumbersFromAPlainEnum) {
  enum { width = 64, tile = 8, negative = -1 };

  const Grid grid = Grid{width, 32}.local(tile, tile).offset(tile, 0);

  EXPECT_THAT(grid.size().values, ElementsAre(64, 32, 1));
  EXPECT_THAT(grid.local_size().values, ElementsAre(8, 8, 1));
  EXPECT_THAT(grid.first_item().values, ElementsAre(8, 0, 0));
  EXPECT_THROW(Grid{negative}, ArgumentError);
  static_assert(!std::constructible_from<Grid, double> && !std::constructible_from<Grid, Path>);
}

// NOLINTBEGIN(bugprone-use-after-move, performance-move-const-arg)
TEST(Api, AKernelOrProgramThatWasMovedFromStillWorks) {
  Program program = Engines::on(Path::in_place).build(common_source);
  Kernel kernel = program.kernel("add");

  const Program other_program = std::move(program);
  const Kernel other_kernel = std::move(kernel);

  EXPECT_EQ(program.kernel_names(), other_program.kernel_names());
  EXPECT_EQ(kernel.name(), other_kernel.name());
}
// NOLINTEND(bugprone-use-after-move, performance-move-const-arg)

TEST(Api, SaysWhatToPassWhenAFilesNameIsGivenAsTheSource) {
  EXPECT_THAT([] { (void)Engines::on(Path::in_place).compile("blur.cl", "blur"); },
              ThrowsMessage<BuildError>(AllOf(HasSubstr("only 'blur.cl'"), HasSubstr("#include"))));
}

TEST(Api, BuildsAFileInTheCurrentFolderThatTheSourceIncludes) {
  std::ofstream("api_test.cl") << "kernel void from_file(global int* a) { a[0] = 1; }";

  const Program program = Engines::on(Path::in_place).build(R"(#include "api_test.cl")");
  program.kernel("from_file").wait_until_built();

  std::filesystem::remove("api_test.cl");
  EXPECT_THAT(program.kernel_names(), ElementsAre("from_file"));
}

}  // namespace
}  // namespace tandem::test
