#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "icd/virtual_device.hpp"

namespace tandem::icd {

/// All that it takes to build a program on any member. It is also what a program's binary holds:
/// the members may be others when that is loaded, and the engine caches their own binaries.
struct Recipe {
  struct Unit {
    std::string source;
    std::string options;
    std::vector<std::pair<std::string, std::string>> headers;  ///< Each with its name first.
  };

  cl_program_binary_type type = CL_PROGRAM_BINARY_TYPE_NONE;
  std::vector<Unit> units;
  /// False if its one unit is built in one call.
  bool is_linked = false;
  std::string link_options;
};

/// With the files that its sources include written into them, since those may change or go. They
/// are as the `executable` saw them, if there is one.
[[nodiscard]] Recipe self_contained(const VirtualDevice& device, Recipe recipe,
                                    const runtime::ProgramState* executable);
/// The same for a unit that has just been compiled, if it then means the same on every member.
void fix_includes(const VirtualDevice& device, Recipe::Unit& unit);

[[nodiscard]] std::string to_binary(const Recipe& recipe);
[[nodiscard]] std::optional<Recipe> from_binary(std::string_view binary);

/// What a member's own driver makes of a recipe.
struct DriverBuild {
  cl::Program program;
  cl_int status = CL_SUCCESS;
  std::string log;
};

/// Builds the sources as they are. A build `for_engine` has argument info and can be run; any other
/// has just the program's own options, and is for asking about. Throws cl::Error.
[[nodiscard]] DriverBuild build_unchanged(const VirtualDevice& device,
                                          const memory::DeviceContext& context,
                                          const Recipe& recipe, bool for_engine = false);

/// Gives an executable's recipe to the engine, and waits for the best member's build. Throws
/// BuildError if no member can build it.
[[nodiscard]] std::shared_ptr<runtime::ProgramState> build_in_engine(const VirtualDevice& device,
                                                                     const Recipe& recipe);

}  // namespace tandem::icd
