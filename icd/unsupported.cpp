// The calls of optional features that the device lacks. A loader calls them without looking.
#include <tuple>
#include <type_traits>

#include "icd/object.hpp"

namespace tandem::icd {
namespace {

template <cl_int status, class Result, class... Args>
Result CL_API_CALL refusal([[maybe_unused]] Args... args) {
  if constexpr (std::is_same_v<Result, cl_int>) {
    return status;
  } else {
    [[maybe_unused]] const auto last = std::get<sizeof...(Args) - 1>(std::tuple(args...));
    if constexpr (std::is_same_v<decltype(last), cl_int* const>) {
      if (last != nullptr) *last = status;
    }
    return Result();
  }
}

template <cl_int status, class Result, class... Args>
void refuse_one(Result(CL_API_CALL*& slot)(Args...)) {
  slot = refusal<status, Result, Args...>;
}

template <cl_int status, class... Slots>
void refuse_with(Slots&... slots) {
  (refuse_one<status>(slots), ...);
}

}  // namespace

void add_unsupported_entries(cl_icd_dispatch& t) {
  refuse_with<CL_INVALID_OPERATION>(
      t.clSetCommandQueueProperty, t.clEnqueueNativeKernel, t.clCreateSubDevicesEXT,
      t.clRetainDeviceEXT, t.clReleaseDeviceEXT, t.clCreatePipe, t.clGetPipeInfo, t.clSVMAlloc,
      t.clSVMFree, t.clEnqueueSVMFree, t.clEnqueueSVMMemcpy, t.clEnqueueSVMMemFill,
      t.clEnqueueSVMMap, t.clEnqueueSVMUnmap, t.clEnqueueSVMMigrateMem, t.clSetKernelArgSVMPointer,
      t.clSetKernelExecInfo, t.clGetKernelSubGroupInfo, t.clGetKernelSubGroupInfoKHR,
      t.clCreateProgramWithIL, t.clGetDeviceAndHostTimer, t.clGetHostTimer,
      t.clSetDefaultDeviceCommandQueue, t.clSetProgramReleaseCallback,
      t.clSetProgramSpecializationConstant, t.clGetGLContextInfoKHR);
  // No context was made for sharing with graphics.
  refuse_with<CL_INVALID_CONTEXT>(t.clCreateFromGLBuffer, t.clCreateFromGLTexture,
                                  t.clCreateFromGLTexture2D, t.clCreateFromGLTexture3D,
                                  t.clCreateFromGLRenderbuffer, t.clEnqueueAcquireGLObjects,
                                  t.clEnqueueReleaseGLObjects, t.clCreateEventFromGLsyncKHR,
                                  t.clCreateFromEGLImageKHR, t.clEnqueueAcquireEGLObjectsKHR,
                                  t.clEnqueueReleaseEGLObjectsKHR, t.clCreateEventFromEGLSyncKHR);
  refuse_with<CL_INVALID_GL_OBJECT>(t.clGetGLObjectInfo, t.clGetGLTextureInfo);
}

}  // namespace tandem::icd
