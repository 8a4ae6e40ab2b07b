#pragma once
// Shared by the *_windows.cpp files.
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

#include <filesystem>
#include <memory>
#include <string>
#include <system_error>

#include "platform/text.hpp"

namespace tandem::platform {

[[nodiscard]] inline std::wstring widened(std::string_view utf8) {
  return from_utf8(utf8).native();
}
[[nodiscard]] inline std::string narrowed(std::wstring_view text) { return to_utf8(text); }

[[nodiscard]] inline std::error_code last_error() {
  return {static_cast<int>(GetLastError()), std::system_category()};
}

/// Throws the error of the call that has just returned `succeeded`.
inline void check_call(bool succeeded) {
  if (!succeeded) throw std::system_error(last_error());
}

struct HandleCloser {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, HandleCloser>;

}  // namespace tandem::platform
