#pragma once
#include <cstddef>
#include <future>
#include <memory>
#include <utility>

namespace tandem::runtime {

/// An ordinary allocator that also owns a token.
template <class T>
struct TokenAllocator {
  using value_type = T;

  explicit TokenAllocator(std::shared_ptr<const void> owned) : token(std::move(owned)) {}
  template <class Other>
  TokenAllocator(const TokenAllocator<Other>& other) : token(other.token) {}
  TokenAllocator(const TokenAllocator&) = default;  // A move must leave the source as it was.

  [[nodiscard]] T* allocate(std::size_t count) { return std::allocator<T>().allocate(count); }
  void deallocate(T* values, std::size_t count) { std::allocator<T>().deallocate(values, count); }
  friend bool operator==(const TokenAllocator&, const TokenAllocator&) { return true; }

  std::shared_ptr<const void> token;
};

/// A promise whose `state` expires once the promise is gone and its future has been read or
/// destroyed. A std::future has no other way to tell that its error has been seen.
template <class T>
[[nodiscard]] std::promise<T> tracked_promise(std::weak_ptr<const void>& state) {
  const auto token = std::make_shared<const char>();
  state = token;
  return {std::allocator_arg, TokenAllocator<T>(token)};
}

}  // namespace tandem::runtime
