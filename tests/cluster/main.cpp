#include "cluster/fixture.hpp"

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
