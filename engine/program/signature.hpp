#pragma once
#include <cstddef>
#include <span>

#include "program/build.hpp"
#include "tandem/argument.hpp"

namespace tandem::runtime {

/// A kernel as a launch must assume it to be. The preprocessor can make it differ between devices:
/// a signature stands for those that take the same arguments, and assumes the worst of each.
struct Signature {
  analysis::KernelFacts facts;
  bool rewritten = false;
  std::size_t max_group_items = 0;
  /// `facts.indexing` is the first device's. Whether another's is known to differ, or may yet.
  bool indexing_differs = false;
  bool indexing_may_differ = false;

  explicit Signature(const BuiltKernel& kernel);
  /// For a Routine, which takes whatever arrays it is given.
  explicit Signature(std::span<const Argument> arguments);

  /// Whether the kernel takes the same arguments.
  [[nodiscard]] bool matches(const BuiltKernel& kernel) const;
  /// Whether a launch planned for this signature is safe on the kernel.
  [[nodiscard]] bool covers(const BuiltKernel& kernel) const;
  /// Makes it cover a kernel that it matches.
  void widen(const BuiltKernel& kernel);
};

}  // namespace tandem::runtime
