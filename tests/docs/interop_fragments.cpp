// Gives the fragments of interop.md the variables that they name, and checks what they do.
#include <boost/compute/algorithm/transform.hpp>
#include <boost/compute/functional/operator.hpp>
#include <boost/compute/system.hpp>
#include <tandem/boost_compute.hpp>
#include <tandem/clhpp.hpp>

#include "algorithms/support.hpp"

namespace manual {
namespace {

using tandem::Grid, tandem::in, tandem::out;
using testing::ElementsAre;
using InteropPage = tandem::test::OnEveryDevice;

TEST_F(InteropPage, CopiesWithClhpp) {
  const std::vector<int> a{1, 2, 3};
  std::vector<int> b(a.size());

#include "manual/interop/routines.cpp.inc"

  EXPECT_EQ(b, a);
}

TEST_F(InteropPage, UsesBoostComputesAlgorithmsAndFunctions) {
  const std::vector<int> a{1, 2, 3};
  std::vector<int> b(a.size());
  const std::vector<int> values{10, 50, 20};

#include "manual/interop/its_algorithms_on_all_devices.cpp.inc"
#include "manual/interop/its_functions_in_tandem_s_algorithms.cpp.inc"

  EXPECT_THAT(b, ElementsAre(2, 4, 6));
  EXPECT_EQ(total, 90);
}

TEST(InteropPageOnItsOwnContext, SortsABoostVectorWhereItLies) {
  const boost::compute::context context(boost::compute::system::devices().back());
  boost::compute::command_queue queue(context, context.get_device());
  std::vector<int> values{3, 1, 2};
  boost::compute::vector<int> vector(values.begin(), values.end(), queue);

#include "manual/interop/its_contexts_and_vectors.cpp.inc"

  boost::compute::copy(vector.begin(), vector.end(), values.begin(), queue);
  EXPECT_THAT(values, ElementsAre(1, 2, 3));
}

}  // namespace
}  // namespace manual
