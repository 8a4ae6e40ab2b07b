#include <algorithm>

#include "platform/system.hpp"
#include "platform/windows.hpp"

namespace tandem::platform {
namespace {

/// Null on failure. Other processes may rename or delete the file meanwhile, as on POSIX.
Handle open_file(const std::filesystem::path& path, DWORD access, DWORD disposition) {
  HANDLE file = CreateFileW(path.c_str(), access, FILE_SHARE_READ | FILE_SHARE_DELETE, nullptr,
                            disposition, FILE_ATTRIBUTE_NORMAL, nullptr);
  return Handle(file == INVALID_HANDLE_VALUE ? nullptr : file);
}

}  // namespace

std::optional<std::string> environment(const std::string& name) {
  const std::wstring wide_name = widened(name);
  const DWORD size = GetEnvironmentVariableW(wide_name.c_str(), nullptr, 0);
  if (size == 0) return std::nullopt;
  std::wstring value(size, L'\0');
  value.resize(GetEnvironmentVariableW(wide_name.c_str(), value.data(), size));
  return narrowed(value);
}

std::filesystem::path user_cache_folder() {
  return from_utf8(environment("LOCALAPPDATA").value_or(""));
}

void create_file(const std::filesystem::path& path, std::span<const std::string_view> parts,
                 FileRole role) {
  // A new file takes its folder's permissions, and %LOCALAPPDATA% is private to its user.
  const Handle file = open_file(path, GENERIC_WRITE, CREATE_NEW);
  check_call(file != nullptr);
  for (std::string_view rest : parts) {
    while (!rest.empty()) {
      const auto size = static_cast<DWORD>(std::min<std::size_t>(rest.size(), 1U << 30U));
      DWORD written = 0;
      check_call(WriteFile(file.get(), rest.data(), size, &written, nullptr));
      rest.remove_prefix(written);
    }
  }
  if (role == FileRole::output) check_call(FlushFileBuffers(file.get()));
}

std::optional<std::string> read_own_file(const std::filesystem::path& path,
                                         std::uint64_t max_bytes) {
  const Handle file = open_file(path, GENERIC_READ, OPEN_EXISTING);
  LARGE_INTEGER size{};
  if (!file || !GetFileSizeEx(file.get(), &size) || size.HighPart != 0 ||
      size.LowPart > max_bytes) {
    return std::nullopt;
  }
  std::string content(size.LowPart, '\0');
  DWORD read = 0;
  if (!ReadFile(file.get(), content.data(), size.LowPart, &read, nullptr) || read != size.LowPart) {
    return std::nullopt;
  }
  return content;
}

LoadedFunction load_function(const std::string& library, const char* name) {
  const std::wstring path = widened(library);
  HMODULE module = LoadLibraryW(path.c_str());
  FARPROC address = module != nullptr ? GetProcAddress(module, name) : nullptr;
  if (address != nullptr) return {.address = reinterpret_cast<void (*)()>(address)};
  // Windows gives the same error for a missing library and for one that it needs.
  const std::error_code error = last_error();
  return {.error = error.message(),
          .absent = SearchPathW(nullptr, path.c_str(), L".dll", 0, nullptr, nullptr) == 0};
}

LoadedFunction load_opencl_function(const char* name) { return load_function("OpenCL.dll", name); }

}  // namespace tandem::platform
