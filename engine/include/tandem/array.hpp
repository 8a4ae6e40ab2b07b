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

/// The part of `Array<T>` that does not depend on `T`.
class TANDEM_API UntypedArray {
 public:
  enum class Access { read, write, overwrite };

  // These three are as `Array<T>`'s, with `sizeof(T)` given in bytes.
  UntypedArray(Engine& engine, std::size_t count, std::size_t element_size);
  UntypedArray(Engine& engine, _cl_mem* buffer, std::size_t count, std::size_t element_size);
  void settle() const;

  /// Makes `[first, first + count)` current on the host, and lends it until the result dies.
  [[nodiscard]] std::shared_ptr<void> borrow(Access access, std::size_t first,
                                             std::size_t count) const;
  /// In elements; zero once it has been moved from.
  [[nodiscard]] std::size_t size() const { return state_ ? count_ : 0; }
  /// What `Memory::array` takes. Throws ArgumentError once it has been moved from.
  [[nodiscard]] const std::shared_ptr<memory::ArrayState>& state() const;

 private:
  std::shared_ptr<memory::ArrayState> state_;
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

/// An array that stays on the devices between launches, and moves only what is lacking.
/// It may outlive its engine. Views wait for submitted launches that use it.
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

 private:
  UntypedArray array_;
};

template <detail::HostRange R>
Array(Engine&, const R&) -> Array<std::remove_const_t<detail::ElementOf<const R>>>;

}  // namespace tandem
