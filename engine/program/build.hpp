#pragma once
#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/analysis.hpp"
#include "memory/device_context.hpp"

namespace tandem::runtime {

class GroupTrials;
class VariantTrials;
struct VariantBuilder;

/// One of a kernel's entries on one device. See `analysis::Entry`.
struct BuiltEntry {
  cl::Kernel handle;
  std::size_t max_group_items = 0;
  /// Some drivers compile again for each new work-group size, and between small and large grids.
  std::vector<std::array<std::size_t, 4>> forms_launched;
  /// What its hidden arguments hold, so that only those that change need setting.
  std::vector<std::optional<std::uint64_t>> hidden_set;
};

/// One kernel on one device.
struct BuiltKernel {
  /// One of its own arguments, as `clSetKernelArg` takes it. No bytes stand for a null pointer.
  struct Argument {
    std::size_t size = 0;
    std::vector<std::byte> bytes;
    bool is_set = false;  ///< The latest entry has this value.
  };

  analysis::KernelFacts facts;
  /// It can run a piece (see `analysis::Analysis`). Otherwise it is the user's own text.
  bool rewritten = false;
  std::size_t max_group_items = 0;
  std::uint64_t own_local_bytes = 0;
  std::vector<unsigned> packed_arguments;  ///< Of a packed form: see `analysis/packing.hpp`.
  std::shared_ptr<const VariantBuilder> variant_builder;  ///< Null if it gets no variants.

  /// NVIDIA reports 256 for every kernel, and runs any size whose registers fit.
  [[nodiscard]] std::size_t largest_group(const platform::Device& device) const {
    return device.info.vendor == Vendor::nvidia ? device.max_group_items : max_group_items;
  }

  // The rest is `KernelCall`'s, and is guarded by `DeviceContext::launching`.
  std::vector<BuiltEntry> entries;  ///< As in `facts`; if it is not rewritten, the kernel itself.
  std::size_t latest_entry = 0;
  std::vector<Argument> arguments;
  std::vector<std::int64_t> shifts;
  std::shared_ptr<GroupTrials> group_trials;  ///< Null until a launch may have its groups tuned.
  std::shared_ptr<VariantTrials> variant_trials;  ///< Null until a launch may get a variant.
};

/// A kernel in the form that takes packed buffers for some of its arguments.
struct PackedForm {
  std::shared_ptr<BuiltKernel> kernel;
  std::string obstacle;  ///< Why there is none, worded to follow "because".
};

/// One source on one device.
struct Build {
  std::shared_ptr<memory::DeviceContext> context;
  std::vector<BuiltKernel> kernels;
  /// The kernels that the driver would not create, each with its error.
  std::map<std::string, std::string, std::less<>> refusals;
  std::set<std::string> routines_run;  ///< Guarded by `DeviceContext::launching`.
  /// Builds a form the first time that it is asked for, and keeps it. Thread-safe.
  std::function<PackedForm(const std::string& kernel, const std::vector<unsigned>& arguments)>
      packed_form;
  std::shared_ptr<const analysis::Text> text;  ///< See `analysis::Analysis`.

  [[nodiscard]] BuiltKernel* find(std::string_view name);
  [[nodiscard]] bool rewritten() const { return !kernels.empty() && kernels.front().rewritten; }
};

/// By the name that it has in its source. Throws cl::Error.
[[nodiscard]] cl::Kernel create_kernel(const cl::Program& program, const std::string& name);

/// The caller's own way to build a source unchanged, for whatever cannot be rewritten.
struct OwnBuild {
  /// Its kernels must have argument info. Throws BuildError or cl::Error.
  std::function<cl::Program(const memory::DeviceContext&)> build;
  /// If set, the source is not analysed, and only names the program. It follows "the kernel".
  std::string obstacle;
};

/// Builds the form that can be split if possible, and otherwise the source as it is. Throws
/// BuildError, with the compiler's log for the user's own text or the reason why no compiler may
/// have it, or cl::Error.
[[nodiscard]] std::shared_ptr<Build> build_on(
    const std::shared_ptr<memory::DeviceContext>& context, const std::string& source,
    const std::string& options, const platform::Cache* cache, const OwnBuild& own = {},
    const std::shared_ptr<analysis::IncludedFiles>& included = nullptr);

}  // namespace tandem::runtime
