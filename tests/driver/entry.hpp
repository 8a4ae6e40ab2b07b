#pragma once
// Turns plain C++ functions, which throw Failure, into entries of the loader's dispatch table.
#include <CL/cl_icd.h>

#include <cstddef>
#include <cstring>
#include <string>
#include <vector>

namespace emulated {

struct Failure {
  cl_int status;
};

inline void require(bool condition, cl_int status) {
  if (!condition) throw Failure{status};
}
inline void require_success(cl_int status) { require(status == CL_SUCCESS, status); }

/// The answer to a `clGet...Info` query.
using Info = std::vector<char>;

template <class T>
Info info(const T& value) {
  Info bytes(sizeof(T));  // NOLINT(bugprone-sizeof-expression): a handle is answered as a pointer
  std::memcpy(bytes.data(), &value, bytes.size());
  return bytes;
}
inline Info info(const std::string& text) { return {text.c_str(), text.c_str() + text.size() + 1}; }

template <class Body>
cl_int status_of(const Body& body) {
  try {
    body();
    return CL_SUCCESS;
  } catch (const Failure& failure) {
    return failure.status;
  }
}

template <auto Function>
struct Entry;

template <class... Args, void (*Function)(Args...)>
struct Entry<Function> {
  static cl_int CL_API_CALL call(Args... args) {
    return status_of([&] { Function(args...); });
  }
};

template <class Result, class... Args, Result* (*Function)(Args...)>
struct Entry<Function> {
  static Result* CL_API_CALL call(Args... args, cl_int* status_out) {
    Result* result = nullptr;
    const cl_int status = status_of([&] { result = Function(args...); });
    if (status_out != nullptr) *status_out = status;
    return result;
  }
};

template <class... Args, Info (*Function)(Args...)>
struct Entry<Function> {
  static cl_int CL_API_CALL call(Args... args, std::size_t room, void* value, std::size_t* size) {
    return status_of([&] {
      const Info bytes = Function(args...);
      if (size != nullptr) *size = bytes.size();
      if (value == nullptr || bytes.empty()) return;
      require(room >= bytes.size(), CL_INVALID_VALUE);
      std::memcpy(value, bytes.data(), bytes.size());
    });
  }
};

/// A function that returns nothing gains a status as its result; one that returns a pointer gains
/// a last parameter for it; one that returns Info gains the three parameters of a query.
template <auto Function>
inline constexpr auto entry = &Entry<Function>::call;

[[nodiscard]] const cl_icd_dispatch& dispatch_table();
void add_device_entries(cl_icd_dispatch& table);
void add_memory_entries(cl_icd_dispatch& table);
void add_program_entries(cl_icd_dispatch& table);
void add_queue_entries(cl_icd_dispatch& table);
void add_transfer_entries(cl_icd_dispatch& table);
void add_launch_entries(cl_icd_dispatch& table);

/// Says what went wrong with the driver itself, and aborts.
[[noreturn]] void die(const std::string& message);

}  // namespace emulated
