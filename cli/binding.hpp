#pragma once
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/buffer.hpp"
#include "cli/commands.hpp"
#include "cli/files.hpp"
#include "tandem/argument.hpp"

namespace tandem::cli {

/// What the command line gives one parameter of the kernel.
struct Binding {
  Argument argument;  ///< For an array, it points into `buffer`.
  Buffer buffer;
  std::optional<std::string> save_as;
};

/// One for each parameter, with its input read and its output planned. With
/// `allows_missing`, one that is given no value is null.
[[nodiscard]] std::vector<Binding> bind_all(const RunRequest& request,
                                            std::span<const Parameter> parameters, Files& files,
                                            bool allows_missing = false);

}  // namespace tandem::cli
