#pragma once
#include <string>
#include <string_view>

namespace tandem::platform {

/// 32 hexadecimal digits of MurmurHash3 (x64, 128 bits, seed 0): the same on every machine. It
/// tells accidents apart, not forgeries.
[[nodiscard]] std::string digest(std::string_view bytes);

}  // namespace tandem::platform
