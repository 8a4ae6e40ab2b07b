#include "tandem/array.hpp"

#include <fmt/format.h>

#include <new>

#include "memory/array_state.hpp"
#include "platform/fork.hpp"
#include "queue/engine_state.hpp"
#include "tandem/engine.hpp"

namespace tandem {
namespace {

constexpr std::uint64_t max_array_bytes = std::uint64_t{1} << 48;

}  // namespace

UntypedArray::UntypedArray(Engine& engine, std::size_t count, std::size_t element_size)
    : UntypedArray(&engine, count, element_size) {}

UntypedArray::UntypedArray(std::size_t count, std::size_t element_size)
    : UntypedArray(nullptr, count, element_size) {}

UntypedArray::UntypedArray(Engine* engine, std::size_t count, std::size_t element_size)
    : count_(count), element_size_(element_size) {
  const std::uint64_t bytes = memory::times(count, element_size);
  runtime::Machine* const machine = engine ? &detail::state_of(*engine).machine() : nullptr;
  try {
    if (bytes > max_array_bytes) throw std::bad_alloc();
    const auto context =
        machine && bytes >= memory::min_pinned_bytes ? machine->context_for_pinning() : nullptr;
    auto host = machine ? machine->host : std::make_shared<memory::Host>(/*threads=*/1);
    state_ = platform::leaked_after_fork(
        std::make_shared<memory::ArrayState>(std::move(host), context.get(), bytes, element_size));
    address_ = state_->data();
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
  runtime::Machine& machine = detail::state_of(engine).machine();
  try {
    const cl::Buffer home(buffer, /*retainObject=*/true);
    if (home.getInfo<CL_MEM_CONTEXT>()() != machine.devices[0].device().context() ||
        home.getInfo<CL_MEM_SIZE>() < bytes) {
      throw ArgumentError(fmt::format(
          "An Array can adopt only a buffer of at least its own {} bytes, in the context that the "
          "engine was made from. Make the engine from the buffer's context.",
          bytes));
    }
    state_ = platform::leaked_after_fork(std::make_shared<memory::ArrayState>(
        machine.devices[0].context(), home, bytes, element_size));
  } catch (const cl::Error& error) {
    throw ArgumentError(fmt::format("The buffer cannot be adopted: {}. Pass a valid cl_mem.",
                                    platform::describe(error)));
  }
  address_ = state_->data();
  memory::Layout layout{.shares = std::vector<schedule::Range>(machine.devices.size()),
                        .units = 1,
                        .time = memory::now()};
  layout.shares[0].end = 1;
  state_->set_layout(layout);
}

void UntypedArray::settle() const {
  const auto view =
      memory::begin_view(state(), {0, state()->size()}, /*reads=*/true, /*writes=*/true);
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

void UntypedArray::check_range(const char* what, std::size_t first, std::size_t count) const {
  (void)state();
  if (first > count_ || count > count_ - first) {
    throw ArgumentError(
        fmt::format("A {} of {} elements from {} passes the end of an Array of {}. Ask for fewer.",
                    what, count, first, count_));
  }
}

UntypedArray UntypedArray::subspan(std::size_t first, std::size_t count) const {
  check_range("subspan", first, count);
  UntypedArray part = *this;
  part.address_ += first * element_size_;
  part.count_ = count;
  return part;
}

std::shared_ptr<void> UntypedArray::borrow(Access access, std::size_t first,
                                           std::size_t count) const {
  check_range("view", first, count);
  const std::shared_ptr<memory::ArrayState>& array = state_;
  const memory::Bytes range =
      memory::Bytes{first * element_size_, (first + count) * element_size_}.shifted(address_ -
                                                                                    array->data());
  const memory::ByteSet bytes(range);
  const bool writes = access != Access::read;
  std::shared_ptr<void> loan =
      memory::begin_view(array, range, access != Access::overwrite, writes);
  if (access != Access::overwrite) array->fetch(bytes, nullptr);
  if (writes) array->written_on_host(bytes);
  array->note_view(range, access != Access::overwrite, writes);
  return loan;
}

}  // namespace tandem
