#pragma once
#include <string>

namespace tandem::platform {

/// Opens the ICD loader. Returns why it cannot be used, in the system's words, or else nothing.
[[nodiscard]] std::string loader_error();

}  // namespace tandem::platform
