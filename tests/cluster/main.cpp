#include "cluster/fixture.hpp"

/// Open MPI leaks from modules that it has unloaded by the end, so they cannot be named. It is C,
/// and Tandem allocates with `new`.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" const char* __lsan_default_suppressions() { return "leak:malloc\nleak:strdup\n"; }

int main(int argc, char** argv) try {
  const tandem::mpi::Session session;
  testing::InitGoogleMock(&argc, argv);
  tandem::test::the_cluster.emplace();
  const int status = RUN_ALL_TESTS();
  tandem::test::the_cluster.reset();
  return status;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
