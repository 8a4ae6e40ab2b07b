#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "platform/posix.hpp"
#include "platform/system.hpp"

namespace tandem::platform {
namespace {

void write_parts(const Descriptor& file, std::span<const std::string_view> parts, FileRole role) {
  for (std::string_view rest : parts) {
    while (!rest.empty()) {
      const ssize_t written = ::write(file.get(), rest.data(), rest.size());
      if (written < 0 && errno == EINTR) continue;
      rest.remove_prefix(static_cast<std::size_t>(checked(written)));
    }
  }
  if (role == FileRole::output) checked(::fsync(file.get()));
}

/// Names the file only once it is whole, so that a killed process leaves no part of it behind.
/// False where the system or the file system cannot do that.
bool create_unnamed_first([[maybe_unused]] const std::filesystem::path& path,
                          [[maybe_unused]] std::span<const std::string_view> parts,
                          [[maybe_unused]] FileRole role, [[maybe_unused]] mode_t mode) {
#ifdef O_TMPFILE
  const std::filesystem::path folder = path.parent_path() / ".";
  const Descriptor file(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  if (file.get() < 0) return false;
  write_parts(file, parts, role);
  const std::string unnamed = fmt::format("/proc/self/fd/{}", file.get());
  return ::linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
#else
  return false;
#endif
}

}  // namespace

std::optional<std::string> environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr) return std::nullopt;
  return value;
}

std::filesystem::path user_cache_folder() {
  // The XDG specification has a relative path ignored.
  std::filesystem::path chosen = environment("XDG_CACHE_HOME").value_or("");
  if (chosen.is_absolute()) return chosen;
  const std::filesystem::path home = environment("HOME").value_or("");
  return home.empty() ? home : home / ".cache";
}

void create_file(const std::filesystem::path& path, std::span<const std::string_view> parts,
                 FileRole role) {
  const mode_t mode = role == FileRole::output ? 0666 : 0600;
  if (create_unnamed_first(path, parts, role, mode)) return;
  const Descriptor file(
      checked(::open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode)));
  write_parts(file, parts, role);
}

std::optional<std::string> read_own_file(const std::filesystem::path& path,
                                         std::uint64_t max_bytes) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status {};
  if (file.get() < 0 || ::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_uid != ::geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0 ||
      static_cast<std::uint64_t>(status.st_size) > max_bytes) {
    return std::nullopt;
  }
  std::string content(static_cast<std::size_t>(status.st_size), '\0');
  if (::read(file.get(), content.data(), content.size()) != status.st_size) return std::nullopt;
  return content;
}

LoadedFunction load_function(const std::string& library, const char* name) {
  void* handle = ::dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* address = handle != nullptr ? ::dlsym(handle, name) : nullptr;
  if (address != nullptr) return {.address = reinterpret_cast<void (*)()>(address)};
  const char* text = ::dlerror();
  const std::string error = text != nullptr ? text : "the function is null";
  return {
      .error = error,
      .absent = error.starts_with(library + ":") && error.ends_with("No such file or directory")};
}

LoadedFunction load_opencl_function(const char* name) {
  // The program's own loader comes first, and so do tools that are preloaded, such as Oclgrind.
  // That is decided once, since a driver that is loaded later may export the same names.
  static const bool is_in_process = ::dlsym(RTLD_DEFAULT, "clGetPlatformIDs") != nullptr;
  if (void* address = is_in_process ? ::dlsym(RTLD_DEFAULT, name) : nullptr)
    return {.address = reinterpret_cast<void (*)()>(address)};
  return load_function("libOpenCL.so.1", name);
}

}  // namespace tandem::platform
