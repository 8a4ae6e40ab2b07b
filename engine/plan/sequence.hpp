#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/fuse.hpp"
#include "launch/launch.hpp"

namespace tandem::runtime {

/// A launch that could be fused with others, apart from which arrays it is given.
struct Fusible {
  /// One of its array arguments.
  struct Use {
    std::size_t parameter = 0;
    std::uint64_t bytes = 0;
    Direction direction = Direction::in;
    std::optional<analysis::Ownership> ownership;
  };

  /// Null if the launch cannot be fused.
  [[nodiscard]] static std::shared_ptr<const Fusible> of(const Launch& launch);

  [[nodiscard]] const analysis::KernelFacts& facts() const { return signature->facts; }

  std::shared_ptr<KernelState> kernel;
  std::shared_ptr<const Signature> signature;
  RunOptions options;
  analysis::Geometry grid;
  std::vector<std::string> compiler_options;  ///< By device.
  std::vector<Use> uses;
};

/// Consecutive launches that give the same result if each item does its work in all of them in
/// turn. That holds if no item touches what another item writes in another launch.
class Sequence {
 public:
  /// A multiple of most loops' lengths. A longer sequence would save under 4% more.
  static constexpr std::size_t max_length = 24;

  struct Member {
    std::shared_ptr<const Fusible> launch;
    std::vector<std::size_t> arrays;  ///< For each of its uses. Different arrays do not overlap.
    /// The latest member that has to finish before this one starts.
    std::optional<std::size_t> follows;
  };

  /// The sequence with one more launch, if that can be fused too. Its new `arrays` are numbered on
  /// from the old ones.
  [[nodiscard]] std::optional<Sequence> with(std::shared_ptr<const Fusible> launch,
                                             std::span<const std::size_t> arrays) const;

  [[nodiscard]] std::span<const Member> members() const { return members_; }
  /// Whether one launch depends on another. If none does, they may as well overlap.
  [[nodiscard]] bool has_dependency() const;
  /// No more than this passes between the members, and so is saved by fusing them.
  [[nodiscard]] std::uint64_t bytes_used_again() const;
  /// The kernels' names in turn, or one round of them and how often it repeats.
  [[nodiscard]] std::pair<std::vector<std::string>, std::size_t> names() const;

  /// With the members' sources as one device sees them. Empty if it has not built them all.
  [[nodiscard]] std::optional<analysis::FusionRecipe> recipe(std::size_t device) const;
  /// Adds the arrays that a member is the first to use to the fused kernel's `arrays`, and its
  /// values to `values`.
  void gather(std::size_t member, std::span<const Argument> given, std::vector<Argument>& arrays,
              std::vector<Argument>& values) const;

 private:
  struct Array {
    const Parameter* parameter = nullptr;  ///< Of its first use.
    std::uint64_t bytes = 0;
    Direction direction = Direction::in;
    std::optional<analysis::Ownership> ownership;
    std::size_t last_use = 0;  ///< A member.
    std::optional<std::size_t> last_write;
    bool is_shared = false;  ///< Between members.
    /// A compiler takes accesses of different types to be apart, and may reorder them. Each copy of
    /// a source has struct types of its own, so this holds only for numbers that are never recast.
    bool has_one_type = true;
    bool may_be_private = true;
    bool is_first_read = false;  ///< By the first member that uses it.
  };

  [[nodiscard]] bool add_uses(Member& member);
  [[nodiscard]] bool is_within_limits() const;

  std::vector<Member> members_;
  std::vector<Array> arrays_;
};

}  // namespace tandem::runtime
