#pragma once
#include <gmock/gmock.h>

#include <functional>
#include <nlohmann/json.hpp>
#include <numeric>
#include <string>
#include <vector>

#include "platform/opencl.hpp"
// It needs the version that CLHPP's header has chosen.
#include <CL/cl_icd.h>

#define EXPECT_CL(call) EXPECT_EQ(call, CL_SUCCESS)

namespace icd_test {

using Numbers = std::vector<cl_uint>;
using Three = std::array<std::size_t, 3>;

/// The driver's own functions.
[[nodiscard]] const cl_icd_dispatch& api();
[[nodiscard]] cl_platform_id platform();
[[nodiscard]] cl_device_id device();

[[nodiscard]] inline Numbers counting(std::size_t count, cl_uint first = 0) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

/// Gives a query's answer, which must be a `T`.
template <class T, class Query, class... Subject>
T ask(Query query, Subject... subject) {
  T value{};
  std::size_t size = 0;
  // NOLINTBEGIN(bugprone-sizeof-expression): a handle is answered as a pointer
  EXPECT_CL(query(subject..., sizeof(T), static_cast<void*>(&value), &size));
  EXPECT_EQ(size, sizeof(T));
  // NOLINTEND(bugprone-sizeof-expression)
  return value;
}

template <class Query, class... Subject>
std::string ask_text(Query query, Subject... subject) {
  std::string text(1 << 16, '\0');
  EXPECT_CL(query(subject..., text.size(), text.data(), nullptr));
  return text.substr(0, text.find('\0'));
}

/// A context and a queue. What its methods make is released with it.
class Driver : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  template <class Handle>
  Handle keep(Handle handle, cl_int(CL_API_CALL* release)(Handle)) {
    EXPECT_NE(handle, nullptr);
    releases_.emplace_back([=] { EXPECT_CL(release(handle)); });
    return handle;
  }

  cl_command_queue new_queue(cl_command_queue_properties properties = 0);
  cl_event user_event();
  cl_mem buffer(std::size_t bytes, cl_mem_flags flags = 0, void* host = nullptr);
  cl_mem buffer_of(Numbers values);
  cl_mem part(cl_mem whole, std::size_t origin, std::size_t bytes);
  cl_mem image(cl_image_format format, cl_image_desc description, cl_mem_flags flags = 0,
               void* host = nullptr);
  [[nodiscard]] Numbers read(cl_mem memory) const;

  cl_program program(const std::string& source);
  cl_kernel kernel_of(cl_program built, const char* name);
  /// The source's kernel that is called `name`.
  cl_kernel kernel(const std::string& source, const char* name);
  /// Adds 1 to each element of its one argument.
  cl_kernel bump();

  template <class... Arguments>
  static void set_arguments(cl_kernel of, const Arguments&... arguments) {
    cl_uint index = 0;
    // NOLINTNEXTLINE(bugprone-sizeof-expression,bugprone-multi-level-implicit-pointer-conversion)
    for (const cl_int status : {api().clSetKernelArg(of, index++, sizeof arguments, &arguments)...})
      EXPECT_CL(status);
  }
  template <class... Arguments>
  void run(cl_kernel what, std::vector<std::size_t> size, const Arguments&... arguments) {
    set_arguments(what, arguments...);
    EXPECT_CL(api().clEnqueueNDRangeKernel(queue, what, size.size(), nullptr, size.data(), nullptr,
                                           0, nullptr, nullptr));
  }

  /// What this process's report says of a kernel, once all commands have ended.
  [[nodiscard]] nlohmann::json reported(const std::string& name) const;

  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
  /// What the context's callback was told.
  std::string errors;

 private:
  std::vector<std::function<void()>> releases_;
};

}  // namespace icd_test
