#pragma once
// What every OpenCL object has: the loader's table, a kind, and a count of references.
#include <atomic>
#include <initializer_list>
#include <utility>

#include "platform/opencl.hpp"
// It needs the version that CLHPP's header has chosen.
#include "icd/entry.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): OpenCL leaves these types to the driver.
// clang-format off
struct _cl_platform_id { const cl_icd_dispatch* dispatch; };
struct _cl_device_id { const cl_icd_dispatch* dispatch; };
struct _cl_context { const cl_icd_dispatch* dispatch; };
struct _cl_command_queue { const cl_icd_dispatch* dispatch; };
struct _cl_mem { const cl_icd_dispatch* dispatch; };
struct _cl_sampler { const cl_icd_dispatch* dispatch; };
struct _cl_program { const cl_icd_dispatch* dispatch; };
struct _cl_kernel { const cl_icd_dispatch* dispatch; };
struct _cl_event { const cl_icd_dispatch* dispatch; };
// clang-format on
// NOLINTEND(bugprone-reserved-identifier)

namespace tandem::icd {

[[nodiscard]] const cl_icd_dispatch& dispatch_table();

// Each source file fills its own part of the table.
void add_device_entries(cl_icd_dispatch& table);
void add_context_entries(cl_icd_dispatch& table);
void add_queue_entries(cl_icd_dispatch& table);
void add_event_entries(cl_icd_dispatch& table);
void add_buffer_entries(cl_icd_dispatch& table);
void add_image_entries(cl_icd_dispatch& table);
void add_sampler_entries(cl_icd_dispatch& table);
void add_transfer_entries(cl_icd_dispatch& table);
void add_map_entries(cl_icd_dispatch& table);
void add_program_entries(cl_icd_dispatch& table);
void add_kernel_entries(cl_icd_dispatch& table);
void add_launch_entries(cl_icd_dispatch& table);
void add_unsupported_entries(cl_icd_dispatch& table);

/// The base of `Derived`, which a program knows as a `Handle*`. `invalid` is the status for a
/// handle that is not one. It starts with the one reference that its creator gets.
template <class Derived, class Handle, cl_int invalid>
class Object : public Handle {
 public:
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  [[nodiscard]] static Derived& from(Handle* handle, cl_int otherwise = invalid) {
    require(handle != nullptr && handle->dispatch == &dispatch_table() &&
                static_cast<Object*>(handle)->kind_ == invalid,
            otherwise);
    return *static_cast<Derived*>(handle);
  }
  static void retain(Handle* handle) { from(handle).add_reference(); }
  static void release(Handle* handle) { from(handle).drop_reference(); }

  void add_reference() { references_.fetch_add(1, std::memory_order_relaxed); }
  void drop_reference() {
    if (references_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
    kind_ = CL_SUCCESS;
    delete static_cast<Derived*>(this);
  }
  /// Other objects' references count too.
  [[nodiscard]] cl_uint references() const { return references_; }
  [[nodiscard]] Handle* handle() { return this; }

 private:
  friend Derived;
  Object() : Handle{&dispatch_table()} {}
  ~Object() = default;

  std::atomic<cl_int> kind_ = invalid;
  std::atomic<cl_uint> references_ = 1;
};

/// One counted reference to an object, or none.
template <class T>
class Ref {
 public:
  Ref() = default;
  explicit Ref(T& object) : object_(&object) { object.add_reference(); }
  Ref(const Ref& other) : object_(other.object_) {
    if (object_) object_->add_reference();
  }
  Ref(Ref&& other) noexcept : object_(other.hand_over()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_) object_->drop_reference();
  }

  template <class... Args>
  [[nodiscard]] static Ref make(Args&&... args) {
    Ref made;
    made.object_ = new T(std::forward<Args>(args)...);
    return made;
  }
  /// The reference becomes the program's.
  [[nodiscard]] T* hand_over() { return std::exchange(object_, nullptr); }

  [[nodiscard]] T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  T* object_ = nullptr;
};

/// Reads a list of names and values that ends in 0, and may be null. Returns a copy with that end,
/// having called `accept(name, value)` on each. A name that repeats gives the status `invalid`.
template <class Property, class Accept>
std::vector<Property> read_properties(const Property* list, cl_int invalid, Accept accept) {
  std::vector<Property> copy;
  if (list == nullptr) return copy;
  for (; *list != 0; list += 2) {
    for (std::size_t i = 0; i < copy.size(); i += 2) require(copy[i] != list[0], invalid);
    accept(list[0], list[1]);
    copy.insert(copy.end(), list, list + 2);
  }
  copy.push_back(0);
  return copy;
}

/// Answers a call that lists things: as many as there is `room` for, and how many there are.
template <class T>
void answer_list(const std::vector<T>& all, cl_uint room, T* items, cl_uint* count) {
  require(items == nullptr || room != 0, CL_INVALID_VALUE);
  if (count != nullptr) *count = static_cast<cl_uint>(all.size());
  for (std::size_t i = 0; items != nullptr && i < room && i < all.size(); ++i) items[i] = all[i];
}

}  // namespace tandem::icd
