#include "icd/memory_object.hpp"

#include <bit>
#include <map>

#include "icd/issuer.hpp"
#include "platform/fork.hpp"

namespace tandem::icd {
namespace {

constexpr cl_mem_flags kernel_access = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
constexpr cl_mem_flags host_access =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
constexpr cl_mem_flags pointer_flags =
    CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

/// A smaller object's first contents stay on the host, so that making it waits for no device.
constexpr std::size_t min_bytes_for_device = 256 * memory::KiB;

/// The program's memory that Arrays are made over. The engine knows bytes by their address, so no
/// two Arrays may share any.
class BorrowedMemory {
 public:
  [[nodiscard]] static BorrowedMemory& get() {
    static auto* const all = new BorrowedMemory;  // Objects may be released during the exit.
    return *all;
  }

  [[nodiscard]] bool claim(memory::Bytes addresses) {
    const std::lock_guard lock(mutex_);
    const auto next = begin_by_end_.upper_bound(addresses.begin);
    return (next == begin_by_end_.end() || next->second >= addresses.end) &&
           begin_by_end_.emplace(addresses.end, addresses.begin).second;
  }
  void give_back(memory::Bytes addresses) {
    const std::lock_guard lock(mutex_);
    begin_by_end_.erase(addresses.end);
  }

 private:
  std::mutex mutex_;
  std::map<std::uint64_t, std::uint64_t> begin_by_end_;
};

Memory storage(VirtualDevice& device, cl_mem_flags flags, std::size_t bytes, void* borrowable) {
  try {
    const auto first = bytes >= min_bytes_for_device ? device.first_device() : nullptr;
    if (first && (flags & CL_MEM_ALLOC_HOST_PTR) != 0) {
      auto pinned = platform::leaked_after_fork(
          std::make_shared<memory::ArrayState>(device.machine().host, first.get(), bytes, 1));
      return {.data = pinned->data(), .array = std::move(pinned), .bytes = bytes};
    }
    const bool borrows =
        borrowable && BorrowedMemory::get().claim(memory::addresses_of(borrowable, {0, bytes}));
    return new_array(device, bytes, borrows ? borrowable : nullptr, first);
  } catch (const std::bad_alloc&) {
    throw Failure{CL_MEM_OBJECT_ALLOCATION_FAILURE};
  }
}

cl_mem_flags inherited_flags(cl_mem_flags whole, cl_mem_flags given) {
  check_flags(given);
  require((given & pointer_flags) == 0, CL_INVALID_VALUE);
  const auto narrows = [&](cl_mem_flags group, cl_mem_flags widest, cl_mem_flags narrowest) {
    const cl_mem_flags own = given & group;
    return own == 0 || own == narrowest || (whole & group & ~widest) == 0 || own == (whole & group);
  };
  require(narrows(kernel_access, CL_MEM_READ_WRITE, 0) &&
              narrows(host_access, 0, CL_MEM_HOST_NO_ACCESS),
          CL_INVALID_VALUE);
  for (const cl_mem_flags group : {kernel_access, host_access, pointer_flags}) {
    if ((given & group) == 0) given |= whole & group;
  }
  return given;
}

MemoryObject& object_for(const Queue& queue, cl_mem handle, bool is_image) {
  MemoryObject& object = MemoryObject::from(handle);
  require(object.image.has_value() == is_image, CL_INVALID_MEM_OBJECT);
  require_same_context(object, queue);
  return object;
}

}  // namespace

MemoryObject::MemoryObject(Context& in, cl_mem_flags with_flags, std::size_t bytes,
                           void* borrowable)
    : context(in),
      flags(with_flags != 0 ? with_flags : CL_MEM_READ_WRITE),
      memory(std::make_shared<Memory>(storage(in.device, flags, bytes, borrowable))) {}

MemoryObject::MemoryObject(MemoryObject& whole, cl_mem_flags with_flags, std::size_t at,
                           std::size_t bytes)
    : context(whole.context),
      parent(whole),
      flags(inherited_flags(whole.flags, with_flags)),
      origin(at),
      memory(std::make_shared<Memory>(part_of(*whole.memory, at, bytes))),
      host_pointer(whole.host_pointer ? whole.host_pointer + at : nullptr) {}

// NOLINTNEXTLINE(bugprone-exception-escape): only if the host has no memory for a callback.
MemoryObject::~MemoryObject() {
  const bool borrows = !parent && !memory->array->has_whole_pages();
  if ((!borrows && destructor_callbacks.empty()) || platform::is_forked_child()) return;
  context->device.issuer->after_all([borrows, addresses = memory::addresses_of(*memory),
                                     array = std::weak_ptr(memory->array),
                                     notify = destructor_callbacks.take(this)] {
    // Or an eviction could write to it after the program has freed it.
    if (const auto left = borrows ? array.lock() : nullptr)
      left->discard(memory::ByteSet(memory::Bytes{0, addresses.size()}));
    if (borrows) BorrowedMemory::get().give_back(addresses);
    notify();
  });
}

MemoryObject& MemoryObject::buffer_for(const Queue& queue, cl_mem handle) {
  return object_for(queue, handle, /*is_image=*/false);
}

MemoryObject& MemoryObject::image_for(const Queue& queue, cl_mem handle) {
  return object_for(queue, handle, /*is_image=*/true);
}

void MemoryObject::allow_host(bool reads, bool writes) const {
  const cl_mem_flags denials = (reads ? host_access & ~cl_mem_flags{CL_MEM_HOST_READ_ONLY} : 0) |
                               (writes ? host_access & ~cl_mem_flags{CL_MEM_HOST_WRITE_ONLY} : 0);
  require((flags & denials) == 0, CL_INVALID_OPERATION);
}

void MemoryObject::initialise(const Region& source, const BoxSize& box) const {
  const Region target = region_of(*memory, {}, box, Pitches::tight(box));
  if (memory->array->latest_device()) return copy_box(context->device, source, target, box).wait();
  memory::copy_pattern(context->device.machine().host->team(),
                       {box, source.pitches, target.pitches}, source.memory.data,
                       target.memory.data);
  memory->array->written_on_host(memory::ByteSet(memory::Bytes{0, size()}));
}

void check_flags(cl_mem_flags flags) {
  require(
      (flags & ~(kernel_access | host_access | pointer_flags)) == 0 &&
          std::popcount(flags & kernel_access) <= 1 && std::popcount(flags & host_access) <= 1 &&
          ((flags & CL_MEM_USE_HOST_PTR) == 0 || (flags & pointer_flags) == CL_MEM_USE_HOST_PTR),
      CL_INVALID_VALUE);
}

void check_flags(cl_mem_flags flags, const void* host_pointer) {
  check_flags(flags);
  require(
      ((flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)) != 0) == (host_pointer != nullptr),
      CL_INVALID_HOST_PTR);
}

std::vector<cl_mem_properties> memory_properties(const cl_mem_properties* list) {
  return read_properties(list, CL_INVALID_PROPERTY,
                         [](auto, auto) { throw Failure{CL_INVALID_PROPERTY}; });
}

}  // namespace tandem::icd
