#pragma once
#include "icd/destructor_callbacks.hpp"
#include "icd/virtual_device.hpp"

namespace tandem::icd {

/// All contexts share the one engine, so a context only groups objects.
struct Context : Object<Context, _cl_context, CL_INVALID_CONTEXT> {
  using Notify = void(CL_CALLBACK*)(const char*, const void*, std::size_t, void*);

  Context(std::vector<cl_context_properties> given, Notify on_error, void* data);
  ~Context();

  /// Tells the program why a command failed, or else the user.
  void report(const std::exception& error) const;

  VirtualDevice& device;
  const std::vector<cl_context_properties> properties;
  const Notify notify;
  void* const notify_data;
  DestructorCallbacks<cl_context> destructor_callbacks;
};

/// An object that is passed with another must be of the same context.
template <class A, class B>
void require_same_context(const A& a, const B& b) {
  require(a.context.get() == b.context.get(), CL_INVALID_CONTEXT);
}

}  // namespace tandem::icd
