#pragma once
// The one way in to OpenCL: version 1.2 through CLHPP, with failures thrown as cl::Error.
#define CL_HPP_TARGET_OPENCL_VERSION 120
// With a lower minimum, CLHPP asks the driver for its version at every copy of a cl::Device, and
// crashes if the driver refuses.
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_ENABLE_EXCEPTIONS
#include <CL/opencl.hpp>
#include <string>

namespace tandem::platform {

/// The failing call and the name of its status: "clFinish failed with CL_OUT_OF_RESOURCES".
[[nodiscard]] std::string describe(const cl::Error& error);

/// Throws cl::Error for the failure of a call that CLHPP does not wrap suitably.
inline void check_status(cl_int status, const char* call) {
  if (status != CL_SUCCESS) throw cl::Error(status, call);
}

}  // namespace tandem::platform
