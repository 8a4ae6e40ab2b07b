#pragma once
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/analysis.hpp"
#include "memory/link.hpp"

namespace tandem::execute {

/// One kernel on one device.
struct BuiltKernel {
  analysis::KernelFacts facts;
  /// It can run a piece (see `analysis::Analysis`). Otherwise it is the user's own text.
  bool rewritten = false;
  cl::Kernel handle;  ///< Guarded by `Link::launching`, as are the last two members.
  std::size_t max_group_items = 0;
  std::uint64_t own_local_bytes = 0;
  /// Some drivers compile again for each new work-group size, and between small and large grids.
  std::vector<std::array<std::size_t, 4>> forms_launched;
  /// What its hidden arguments hold: the same launch again need not set them.
  std::optional<analysis::PieceIds> ids_set;
};

/// One source on one device.
struct Build {
  std::shared_ptr<memory::Link> link;
  std::vector<BuiltKernel> kernels;
  /// The kernels that the driver would not create, each with its error.
  std::map<std::string, std::string, std::less<>> refusals;
  std::set<std::string> routines_run;  ///< Guarded by `Link::launching`.

  [[nodiscard]] BuiltKernel* find(std::string_view name);
  [[nodiscard]] bool rewritten() const { return !kernels.empty() && kernels.front().rewritten; }
};

/// Builds the form that can be split if possible, and otherwise the source as it is. Throws
/// BuildError, with the compiler's log for the user's own text or the reason why no compiler may
/// have it, or cl::Error.
[[nodiscard]] std::shared_ptr<Build> build_on(const std::shared_ptr<memory::Link>& link,
                                              const std::string& source, const std::string& options,
                                              const platform::Cache* cache);

}  // namespace tandem::execute
