#include "tandem/array.hpp"

#include <fmt/format.h>

#include <new>

#include "execute/engine_state.hpp"
#include "platform/fork.hpp"
#include "tandem/engine.hpp"

namespace tandem {
namespace {

/// Pinning takes a millisecond or more, which a smaller array would never earn back.
constexpr std::uint64_t min_pinned_bytes = 256 * memory::KiB;
constexpr std::uint64_t max_array_bytes = std::uint64_t{1} << 48;

/// Waits for launches in the way, and keeps new ones off until the result dies.
std::shared_ptr<void> lend(const std::shared_ptr<memory::ArrayState>& array, bool writes,
                           void* address) {
  array->loans().begin_view(writes);
  return {address, [array, writes](void*) {
            if (!platform::is_forked_child()) array->loans().end_view(writes);
          }};
}

}  // namespace

UntypedArray::UntypedArray(Engine& engine, std::size_t count, std::size_t element_size)
    : count_(count), element_size_(element_size) {
  const std::uint64_t bytes = memory::times(count, element_size);
  execute::Machine& machine = detail::state_of(engine).machine();
  try {
    if (bytes > max_array_bytes) throw std::bad_alloc();
    const auto link = bytes >= min_pinned_bytes ? machine.link_for_pinning() : nullptr;
    state_ = platform::leaked_after_fork(
        std::make_shared<memory::ArrayState>(machine.host, link.get(), bytes, element_size));
  } catch (const std::bad_alloc&) {
    throw ArgumentError(
        fmt::format("An Array of {} elements of {} bytes does not fit in the host's memory. Check "
                    "the count, or map a file and pass that as a range.",
                    count, element_size));
  }
}

UntypedArray::UntypedArray(Engine& engine, cl_mem buffer, std::size_t count,
                           std::size_t element_size)
    : count_(count), element_size_(element_size) {
  const std::uint64_t bytes = memory::times(count, element_size);
  execute::Machine& machine = detail::state_of(engine).machine();
  try {
    const cl::Buffer home(buffer, /*retainObject=*/true);
    if (home.getInfo<CL_MEM_CONTEXT>()() != machine.devices[0].device().context() ||
        home.getInfo<CL_MEM_SIZE>() < bytes) {
      throw ArgumentError(fmt::format(
          "An Array can adopt only a buffer of at least its own {} bytes, in the context that the "
          "engine was made from. Make the engine from the buffer's context.",
          bytes));
    }
    state_ = platform::leaked_after_fork(
        std::make_shared<memory::ArrayState>(machine.devices[0].link(), home, bytes, element_size));
  } catch (const cl::Error& error) {
    throw ArgumentError(fmt::format("The buffer cannot be adopted: {}. Pass a valid cl_mem.",
                                    platform::describe(error)));
  }
  memory::Layout layout{.shares = std::vector<schedule::Range>(machine.devices.size()),
                        .units = 1,
                        .time = memory::now()};
  layout.shares[0].end = 1;
  state_->set_layout(layout);
}

void UntypedArray::settle() const {
  const std::shared_ptr<void> loan = lend(state(), /*writes=*/true, nullptr);
  try {
    state_->settle();
  } catch (const cl::Error& error) {
    throw DeviceError(fmt::format(
        "The adopted buffer could not be brought up to date: {}. The Array still holds the data.",
        platform::describe(error)));
  }
}

const std::shared_ptr<memory::ArrayState>& UntypedArray::state() const {
  platform::refuse_forked_child();
  if (!state_) throw ArgumentError("This Array was moved from. Use the one that it was moved to.");
  return state_;
}

std::shared_ptr<void> UntypedArray::borrow(Access access, std::size_t first,
                                           std::size_t count) const {
  const std::shared_ptr<memory::ArrayState>& array = state();
  if (first > count_ || count > count_ - first) {
    throw ArgumentError(fmt::format(
        "A view of {} elements from {} passes the end of an Array of {}. Ask for fewer.", count,
        first, count_));
  }
  const memory::Bytes range{first * element_size_, (first + count) * element_size_};
  const memory::ByteSet bytes(range);
  const bool writes = access != Access::read;
  std::shared_ptr<void> loan = lend(array, writes, array->data() + range.begin);
  if (access != Access::overwrite) array->fetch(bytes, nullptr);
  if (writes) array->written_on_host(bytes);
  array->note_view(range, access != Access::overwrite, writes);
  return loan;
}

}  // namespace tandem
