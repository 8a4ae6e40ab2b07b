#pragma once
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "analysis/inference.hpp"
#include "launch/binding.hpp"
#include "launch/tables.hpp"
#include "program/kernel_state.hpp"

namespace tandem::runtime {

[[nodiscard]] analysis::Geometry geometry_of(const Shape& shape);

/// The function of an inferred reach.
struct InferredTouches {
  std::shared_ptr<const analysis::Footprint> footprint;

  /// For a piece that is cut along this dimension.
  [[nodiscard]] memory::ByteSet bytes(unsigned cut, const Piece& piece) const;
  std::vector<Elements> operator()(const Piece& piece) const;
};

/// Null unless it is a spatial reach that the engine has inferred.
[[nodiscard]] inline const InferredTouches* inferred_touches(const Reach& reach) {
  return reach.inferred ? reach.touches.target<InferredTouches>() : nullptr;
}

/// What a kernel's source proves of each array in one launch.
class Inferences {
 public:
  /// The arguments have been checked.
  Inferences(const Signature& signature, const Shape& shape, std::span<const Argument> arguments,
             const TableVersions& tables = {}, std::span<const analysis::ScalarRange> ranges = {});

  /// Throws ArgumentError if the kernel is sure to run outside an array, or to overflow an id.
  void check() const;
  /// Whether the checks that `exact` has passed hold for all the scalars that these were inferred
  /// for: no access can stray further from its array, and no declaration is left unproved.
  [[nodiscard]] bool is_as_safe_as(const Inferences& exact,
                                   std::span<const Argument> arguments) const;
  /// Gives arrays that have no reach the one that is proved, if any is.
  void give_reaches(std::span<Argument> arguments) const;
  [[nodiscard]] const analysis::Inference& operator[](std::size_t index) const {
    return found_[index];
  }
  /// See `Binding::filled`.
  [[nodiscard]] bool fills(const Binding& binding) const;

 private:
  std::vector<analysis::Inference> found_;  ///< By argument.
  std::string refusal_;
};

/// What has been inferred of one kernel's latest launches. Thread-safe.
class InferenceCache {
 public:
  [[nodiscard]] std::shared_ptr<const Inferences> find_or_infer(
      const std::shared_ptr<const Signature>& signature, const Shape& shape,
      std::span<const Argument> arguments, const TableVersions& tables);

  TableHistory table_history;

 private:
  std::mutex mutex_;
  std::shared_ptr<const Signature> signature_;
  std::map<std::string, std::shared_ptr<const Inferences>> known_;  ///< By all that they depend on.
};

[[nodiscard]] InferenceCache& inference_cache(KernelState& kernel);

}  // namespace tandem::runtime
