#pragma once
#include <algorithm>
#include <cstddef>
#include <memory>
#include <type_traits>

#include "tandem/argument.hpp"
#include "tandem/export.hpp"

struct _cl_mem;  // NOLINT(bugprone-reserved-identifier): what OpenCL's cl_mem points to

namespace tandem {

class Engine;

/// What `Array<T>` and `ArraySpan<T>` do that does not depend on `T`. Copies share their elements.
class TANDEM_API UntypedArray {
 public:
  enum class Access { read, write, overwrite };

  // These three are as `Array<T>`'s, with `sizeof(T)` given in bytes.
  UntypedArray(Engine& engine, std::size_t count, std::size_t element_size);
  UntypedArray(Engine& engine, _cl_mem* buffer, std::size_t count, std::size_t element_size);
  void settle() const;
  /// Zeroed, for a caller who has no engine yet. Its memory is not pinned.
  UntypedArray(std::size_t count, std::size_t element_size);

  /// The elements `[first, first + count)`, as an array that shares them. Throws ArgumentError.
  [[nodiscard]] UntypedArray subspan(std::size_t first, std::size_t count) const;
  /// Makes `[first, first + count)` current on the host, and lends it until the result dies.
  [[nodiscard]] std::shared_ptr<void> borrow(Access access, std::size_t first,
                                             std::size_t count) const;
  /// In elements; zero once it has been moved from.
  [[nodiscard]] std::size_t size() const { return state_ ? count_ : 0; }
  /// What `Memory::array` takes. Throws ArgumentError once it has been moved from.
  [[nodiscard]] const std::shared_ptr<memory::ArrayState>& state() const;
  /// What `Memory::data` takes. Only a view makes the memory there current.
  [[nodiscard]] std::byte* address() const { return address_; }

 private:
  UntypedArray(Engine* engine, std::size_t count, std::size_t element_size);
  void check_range(const char* what, std::size_t first, std::size_t count) const;

  std::shared_ptr<memory::ArrayState> state_;
  std::byte* address_ = nullptr;
  std::size_t count_;
  std::size_t element_size_;
};

/// Host access to an Array. While a view lives, a launch that conflicts with it is an error.
template <class T>
class View {
 public:
  using value_type = std::remove_const_t<T>;

  View(std::shared_ptr<void> loan, std::size_t size) : loan_(std::move(loan)), size_(size) {}

  [[nodiscard]] T* data() const { return static_cast<T*>(loan_.get()); }
  [[nodiscard]] std::size_t size() const { return loan_ ? size_ : 0; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] T* begin() const { return data(); }
  [[nodiscard]] T* end() const { return data() + size(); }
  T& operator[](std::size_t i) const { return data()[i]; }

 private:
  std::shared_ptr<void> loan_;
  std::size_t size_;
};

/// Some consecutive elements of an Array, which it keeps alive. It goes wherever an Array does, and
/// a kernel sees its first element as element 0. Like a `std::span`, it is cheap to copy, and can
/// be written unless `T` is const.
template <class T>
class ArraySpan {
  using Access = UntypedArray::Access;

 public:
  using value_type = std::remove_const_t<T>;

  explicit ArraySpan(UntypedArray elements) : array_(std::move(elements)) {}

  [[nodiscard]] std::size_t size() const { return array_.size(); }
  [[nodiscard]] ArraySpan subspan(std::size_t first, std::size_t count) const {
    return ArraySpan(array_.subspan(first, count));
  }

  // These are as an Array's, and leave its other elements to the devices.
  [[nodiscard]] View<const T> read() const { return view<const T>(Access::read); }
  [[nodiscard]] View<T> write() const requires(!std::is_const_v<T>) {
    return view<T>(Access::write);
  }
  [[nodiscard]] View<T> overwrite() const requires(!std::is_const_v<T>) {
    return view<T>(Access::overwrite);
  }

  [[nodiscard]] const UntypedArray& untyped() const { return array_; }

 private:
  template <class Element>
  [[nodiscard]] View<Element> view(Access access) const {
    return {array_.borrow(access, 0, size()), size()};
  }

  UntypedArray array_;
};

/// An array that stays on the devices between launches, and moves only what is lacking.
/// It may outlive its engine. A view waits for the queued commands that conflict with it.
template <class T>
class Array {
  static_assert(std::is_trivially_copyable_v<T>, "elements must be trivially copyable");
  using Access = UntypedArray::Access;

 public:
  using value_type = T;

  /// Starts zeroed.
  Array(Engine& engine, std::size_t count) : array_(engine, count, sizeof(T)) {}

  template <detail::HostRange R>
  Array(Engine& engine, const R& values) : Array(engine, std::size(values)) {
    std::copy_n(std::data(values), size(), overwrite().begin());
  }

  /// Adopts the first `count` elements of a buffer in the context that the engine was made from.
  /// Finish your own commands on it first, and call `settle` before you use it again.
  Array(Engine& engine, _cl_mem* buffer, std::size_t count)
      : array_(engine, buffer, count, sizeof(T)) {}

  Array(Array&&) noexcept = default;
  Array& operator=(Array&&) noexcept = default;

  [[nodiscard]] std::size_t size() const { return array_.size(); }

  /// The elements `[first, first + count)`. Throws ArgumentError.
  [[nodiscard]] ArraySpan<T> subspan(std::size_t first, std::size_t count) {
    return ArraySpan<T>(array_.subspan(first, count));
  }
  [[nodiscard]] ArraySpan<const T> subspan(std::size_t first, std::size_t count) const {
    return ArraySpan<const T>(array_.subspan(first, count));
  }

  /// Fetches what is stale on the host. The devices keep their copies.
  [[nodiscard]] View<const T> read() const { return read(0, size()); }
  [[nodiscard]] View<const T> read(std::size_t first, std::size_t count) const {
    return {array_.borrow(Access::read, first, count), count};
  }

  /// Fetches what is stale on the host, and drops the devices' copies of the range.
  [[nodiscard]] View<T> write() { return write(0, size()); }
  [[nodiscard]] View<T> write(std::size_t first, std::size_t count) {
    return {array_.borrow(Access::write, first, count), count};
  }

  /// `write` without the fetch, for a caller who will set every element.
  [[nodiscard]] View<T> overwrite() { return overwrite(0, size()); }
  [[nodiscard]] View<T> overwrite(std::size_t first, std::size_t count) {
    return {array_.borrow(Access::overwrite, first, count), count};
  }

  /// Makes an adopted buffer the array's only copy, for the caller to read or change.
  void settle() const { array_.settle(); }

  [[nodiscard]] const std::shared_ptr<memory::ArrayState>& state() const { return array_.state(); }
  [[nodiscard]] const UntypedArray& untyped() const { return array_; }

 private:
  UntypedArray array_;
};

template <detail::HostRange R>
Array(Engine&, const R&) -> Array<std::remove_const_t<detail::ElementOf<const R>>>;

}  // namespace tandem
