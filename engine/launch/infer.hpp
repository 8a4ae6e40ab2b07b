#pragma once
#include <span>
#include <vector>

#include "analysis/inference.hpp"
#include "launch/binding.hpp"

namespace tandem::runtime {

[[nodiscard]] inline analysis::Geometry geometry_of(const Shape& shape) {
  return {shape.dimensions, shape.size, shape.offset, shape.group};
}

/// What a kernel's source proves of each array in one launch.
class Inferences {
 public:
  /// The arguments have been checked. Throws ArgumentError if the kernel is sure to run outside an
  /// array, or to overflow an id.
  Inferences(const Signature& signature, const Shape& shape, std::span<const Argument> arguments);

  /// Gives arrays that have no reach the one that is proved, if any is.
  void give_reaches(std::span<Argument> arguments) const;
  [[nodiscard]] bool proves_declared(std::size_t index) const {
    return !found_.empty() && found_[index].proves_declared;
  }
  /// See `Binding::filled`.
  [[nodiscard]] bool fills(const Binding& binding) const;

 private:
  std::vector<analysis::Inference> found_;  ///< By argument; or empty, if nothing is known.
};

}  // namespace tandem::runtime
