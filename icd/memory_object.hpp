#pragma once
#include <mutex>
#include <optional>

#include "icd/queue.hpp"
#include "icd/region.hpp"

namespace tandem::icd {

/// What an image is besides its bytes, which are tightly packed.
struct ImageFacts {
  cl_image_format format;
  cl_image_desc description;  ///< With zeros for the sizes that its type lacks.
  std::size_t pixel_bytes;
  BoxSize pixels;        ///< The layers of an array count as its last dimension.
  Pitches host_pitches;  ///< Of the memory that a map gives.
};

/// A mapped region, and the memory that stands for it.
struct Mapping {
  Region object;
  Region host;
  BoxSize box;
  bool writes = false;
};

/// A buffer, a sub-buffer or an image: an Array of bytes, or a part of one.
struct MemoryObject : Object<MemoryObject, _cl_mem, CL_INVALID_MEM_OBJECT> {
  /// Has storage of its own. It is made over `borrowable` if that is not null, unless another
  /// object has some of that memory. See `is_over`.
  MemoryObject(Context& in, cl_mem_flags with_flags, std::size_t bytes, void* borrowable);
  /// Is a part of `whole`, and inherits the flags that it is not given.
  MemoryObject(MemoryObject& whole, cl_mem_flags with_flags, std::size_t at, std::size_t bytes);
  ~MemoryObject();

  /// These two also check that the object belongs with the queue.
  [[nodiscard]] static MemoryObject& buffer_for(const Queue& queue, cl_mem handle);
  [[nodiscard]] static MemoryObject& image_for(const Queue& queue, cl_mem handle);

  [[nodiscard]] std::size_t size() const { return memory->bytes; }
  [[nodiscard]] bool is_over(const void* address) const { return memory->data == address; }
  /// Throws CL_INVALID_OPERATION if its flags deny the host that access.
  void allow_host(bool reads, bool writes) const;
  /// Gives it its first contents, before any command can use it.
  void initialise(const Region& source, const BoxSize& box) const;

  const Ref<Context> context;
  const Ref<MemoryObject> parent;
  const cl_mem_flags flags;
  const std::size_t origin = 0;
  /// As a kernel's argument. Kernels do not retain it, so they point to it weakly.
  const std::shared_ptr<Memory> memory;
  std::byte* host_pointer = nullptr;  ///< With CL_MEM_USE_HOST_PTR.
  std::vector<cl_mem_properties> properties;
  std::optional<ImageFacts> image;
  DestructorCallbacks<cl_mem> destructor_callbacks;

  std::mutex mutex;
  std::vector<Mapping> mappings;  ///< Guarded by `mutex`.
};

/// Checks that the flags are known and agree with each other.
void check_flags(cl_mem_flags flags);
/// The same, and that there is a host pointer just if they ask for one.
void check_flags(cl_mem_flags flags, const void* host_pointer);
/// No property is supported, but a program may pass an empty list, and ask for it back.
[[nodiscard]] std::vector<cl_mem_properties> memory_properties(const cl_mem_properties* list);

}  // namespace tandem::icd
