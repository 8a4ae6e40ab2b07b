#pragma once
// Turns plain C++ functions, which throw Failure, into entries of the loader's dispatch table.
// The test driver uses it too.
#include <CL/cl_icd.h>

#include <cstddef>
#include <cstdio>
#include <cstring>
#include <new>
#include <string>
#include <vector>

namespace tandem::icd {

struct Failure {
  cl_int status;
};

inline void require(bool condition, cl_int status) {
  if (!condition) throw Failure{status};
}
inline void require_success(cl_int status) { require(status == CL_SUCCESS, status); }

/// OpenCL's status codes have no room for a cause, so the user reads it on standard error.
inline void print_error(const char* message) { std::fprintf(stderr, "tandem: %s\n", message); }

/// The answer to a `clGet...Info` query.
using Info = std::vector<char>;

// NOLINTBEGIN(bugprone-sizeof-expression): a handle is answered as a pointer
template <class T>
Info info(const T& value) {
  const auto* const first = reinterpret_cast<const char*>(&value);
  return {first, first + sizeof(T)};
}
template <class T>
Info info(const std::vector<T>& values) {
  const auto* const first = reinterpret_cast<const char*>(values.data());
  return {first, first + values.size() * sizeof(T)};
}
// NOLINTEND(bugprone-sizeof-expression)
inline Info info(const std::string& text) { return {text.c_str(), text.c_str() + text.size() + 1}; }
inline Info info(const char* text) { return info(std::string(text)); }

/// Gives the answer as a query's last three parameters ask.
inline void answer(const Info& bytes, std::size_t room, void* value, std::size_t* size) {
  if (size != nullptr) *size = bytes.size();
  if (value == nullptr || bytes.empty()) return;
  require(room >= bytes.size(), CL_INVALID_VALUE);
  std::memcpy(value, bytes.data(), bytes.size());
}

template <class Body>
cl_int status_of(const Body& body) {
  try {
    body();
    return CL_SUCCESS;
  } catch (const Failure& failure) {
    return failure.status;
  } catch (const std::bad_alloc&) {
    return CL_OUT_OF_HOST_MEMORY;
  } catch (const std::exception& error) {
    print_error(error.what());
    return CL_OUT_OF_RESOURCES;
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
    return status_of([&] { answer(Function(args...), room, value, size); });
  }
};

/// A function that returns nothing gains a status as its result; one that returns a pointer gains
/// a last parameter for it; one that returns Info gains the three parameters of a query.
template <auto Function>
inline constexpr auto entry = &Entry<Function>::call;

}  // namespace tandem::icd
