#pragma once
// Values as bytes, for ranks that run one program on one kind of processor. A struct that holds
// strings or vectors lists its members in a function `fields`, which returns `std::tie` of them.
#include <cstring>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace tandem::cluster {

/// Calls `copy(address, bytes)` on each plain part of the value, which may fill it in.
template <class T, class Copy>
void walk(T& value, Copy& copy) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    copy(&value, sizeof(T));
  } else if constexpr (requires { value.resize(0); }) {
    std::size_t size = value.size();
    walk(size, copy);
    value.resize(size);
    for (auto& element : value) walk(element, copy);
  } else {
    std::apply([&](auto&... members) { (walk(members, copy), ...); }, fields(value));
  }
}

template <class T>
[[nodiscard]] std::string pack(T value) {
  std::string packet;
  auto append = [&](const void* from, std::size_t bytes) {
    packet.append(static_cast<const char*>(from), bytes);
  };
  walk(value, append);
  return packet;
}

template <class T>
[[nodiscard]] T unpack(std::string_view packet) {
  T value{};
  auto take = [&](void* to, std::size_t bytes) {
    std::memcpy(to, packet.data(), bytes);
    packet.remove_prefix(bytes);
  };
  walk(value, take);
  return value;
}

}  // namespace tandem::cluster
