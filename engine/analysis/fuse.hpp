#pragma once
// Writes one kernel in which each item does the work of several kernels, its *members*, in turn.
//
// A compiler that saw one member's values in the next could contract, fold or share arithmetic
// across the two, and so round differently. So whatever a member is given has had a multiple of a
// parameter added to its bits. That parameter is always zero, which the compiler cannot know.
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/analysis.hpp"
#include "analysis/ownership.hpp"

namespace tandem::analysis {

struct FusionRecipe {
  struct Member {
    std::shared_ptr<const Text> text;
    const KernelFacts* facts = nullptr;  ///< It has `fusability`.
    std::vector<std::size_t> arrays;     ///< For each of its buffers in turn, which one it is.
  };

  /// An array of which each item's one element stays in a variable from member to member.
  struct PrivateElement {
    Ownership ownership;  ///< Its window is one element, and lies in the array for every item.
    bool is_loaded = true;
  };

  std::string name;
  Box grid;
  std::vector<Member> members;
  std::vector<std::optional<PrivateElement>> arrays;  ///< In the order of their first uses.
};

/// The kernel takes the arrays, then each member's values in turn, and then `numbers`. Sizes are
/// among those, so that the source serves other grids too.
struct FusedSource {
  std::string source;
  std::vector<std::int32_t> numbers;
};

/// Whether the numbers that describe the element fit the fused kernel's parameters.
[[nodiscard]] bool can_be_private(const Ownership& ownership, std::size_t element_bytes);

/// The caller has proved that no item touches what another item writes in another member.
[[nodiscard]] FusedSource fuse(const FusionRecipe& recipe);

}  // namespace tandem::analysis
