#pragma once
#include <atomic>
#include <memory>
#include <string>

#include "analysis/variant.hpp"
#include "device/machine.hpp"
#include "program/build.hpp"

namespace tandem::runtime {

/// A kernel that is compiled for some of its arguments. See `analysis/variant.hpp`.
struct BuiltVariant {
  std::atomic<bool> has_ended = false;  ///< Its build has, and has set the rest.
  std::shared_ptr<BuiltKernel> kernel;  ///< Null if there is none to be had.
  analysis::Assumptions assumptions;
};

/// Builds the variants of one source's kernels on one device.
struct VariantBuilder {
  /// Lets the build's kernels have variants, if the engine and the build's options allow it.
  static void offer(Build& build, const std::shared_ptr<Machine>& machine,
                    const std::string& options);

  /// Begins a build in the background. Null if none can be begun now.
  [[nodiscard]] std::shared_ptr<const BuiltVariant> start(const analysis::KernelFacts& facts,
                                                          analysis::Assumptions offered) const;

  std::shared_ptr<Machine> machine;
  std::shared_ptr<memory::DeviceContext> context;
  std::shared_ptr<const analysis::Text> text;
  std::string compiler_options;
};

}  // namespace tandem::runtime
