#pragma once
// The two messages of a call: see Call.java. Each `read` here mirrors a `writeTo` in Java. Fields
// in braces are read in the order in which they are written.
#include <tandem/tandem.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "callbacks.hpp"

namespace tandem::jni {

/// What stands behind a `tandem.Control`.
struct Control {
  tandem_stop* stop = nullptr;
  std::atomic<double> progress = 0;
};

class Request {
 public:
  /// `memory` has the address of each of the call's arrays and buffers.
  Request(const char* bytes, std::span<char* const> memory) : next_(bytes), memory_(memory) {}

  /// Numbers and enumerators travel as 64 bits.
  template <class T>
  T next() {
    std::conditional_t<std::is_same_v<T, double>, double, std::int64_t> value;
    std::memcpy(&value, take(sizeof value), sizeof value);
    return static_cast<T>(value);
  }

  template <class T>
  T* handle() {
    return reinterpret_cast<T*>(next<std::intptr_t>());  // NOLINT(performance-no-int-to-ptr)
  }

  /// Any bytes, and a zero after them. Null if there are none.
  const char* text() {
    const auto size = next<std::size_t>();
    const char* const first = take(size + 1);
    return size == 0 ? nullptr : first;
  }

  /// The items live as long as the request.
  template <class T>
  std::span<const T> list(T (Request::*read)()) {
    const auto size = next<std::size_t>();
    if (size == 0) return {};
    const auto items = std::make_shared<std::vector<T>>(size);
    for (T& item : *items) item = (this->*read)();
    lists_.push_back(items);
    return *items;
  }

  tandem_data read_data() {
    tandem_data data{.type = next<tandem_type>(), .count = next<std::size_t>()};
    switch (next<Place>()) {
      case Place::array:
        data.array = handle<tandem_array>();
        break;
      case Place::memory: {
        const char* const base = memory_[next<std::size_t>()];
        data.host = base + next<std::size_t>();
        break;
      }
      case Place::address:
        data.host = handle<void>();
        break;
      case Place::message:
        data.host = text();
    }
    return data;
  }

  tandem_argument read_argument() {
    const auto role = next<tandem_role>();
    if (role == TANDEM_SAMPLER) {
      const tandem_sampler sampler{next<tandem_edge>(), next<bool>(), next<bool>()};
      return tandem_as_sampler(sampler);
    }
    const tandem_argument argument{
        role,
        read_data(),
        {next<tandem_reach_kind>(), next<tandem_reduction>(), count(), count(), count(), count(),
         next<std::size_t>(), call_touched, handle<void>()}};
    return next<bool>() ? tandem_as_image(argument, read_image()) : argument;
  }

  tandem_image read_image() {
    return {next<std::size_t>(),   next<std::size_t>(),   next<std::size_t>(),
            next<unsigned>(),      next<bool>(),          next<bool>(),
            next<bool>(),          next<std::size_t>(),   next<tandem_type>(),
            next<std::uint32_t>(), next<std::uint32_t>(), next<std::uint32_t>()};
  }

  tandem_grid read_grid() {
    return {next<unsigned>(),
            {count(), count(), count()},
            {count(), count(), count()},
            {count(), count(), count()}};
  }

  tandem_number read_number() { return {next<tandem_type>(), {.u64 = count()}}; }
  tandem_capture read_capture() { return {text(), read_number()}; }
  tandem_table read_table() { return {text(), read_data()}; }

  tandem_function read_function() {
    const std::span captures = list(&Request::read_capture);
    const std::span tables = list(&Request::read_table);
    return {text(), text(), captures.data(), captures.size(), tables.data(), tables.size()};
  }

  tandem_operator read_operator() {
    return {next<tandem_reduction>(), read_function(), read_number()};
  }

  tandem_step read_step() {
    return {next<tandem_step_kind>(), next<tandem_type>(), read_function(), count()};
  }

  tandem_query read_query() {
    const std::span inputs = list(&Request::read_data);
    const std::span steps = list(&Request::read_step);
    return {inputs.data(), inputs.size(), steps.data(), steps.size(), count()};
  }

  tandem_run_options read_options() {
    const std::span split = list(&Request::next<double>);
    tandem_run_options options{.split = split.data(),
                               .split_count = split.size(),
                               .verify = next<bool>(),
                               .isolate = next<bool>()};
    const std::span device = list(&Request::next<std::size_t>);
    options.device = device.data();
    auto* const control = handle<Control>();
    if (control) options.stop = control->stop;
    if (next<bool>() && control) {
      control->progress = 0;
      options.context = control;
      options.progress = [](void* self, double done) {
        static_cast<Control*>(self)->progress = done;
      };
    }
    return options;
  }

 private:
  enum class Place { array, memory, address, message };

  std::uint64_t count() { return next<std::uint64_t>(); }

  const char* take(std::size_t bytes) {
    next_ += bytes;
    return next_ - bytes;
  }

  const char* next_;
  std::span<char* const> memory_;
  std::vector<std::shared_ptr<void>> lists_;
};

class Reply {
 public:
  Reply() { bytes_.reserve(512); }

  template <class... T>
  void put(const T&... values) {
    (put_one(values), ...);
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  template <class T>
  void put_one(const T& value) {
    if constexpr (std::is_same_v<T, const char*>) {
      put_one(std::strlen(value));
      bytes_ += value;
    } else if constexpr (std::is_same_v<T, tandem_number>) {
      put(value.type, value.as.u64);
    } else if constexpr (std::is_pointer_v<T>) {
      put_one(reinterpret_cast<std::intptr_t>(value));
    } else {
      const auto wide =
          static_cast<std::conditional_t<std::is_same_v<T, double>, double, std::int64_t>>(value);
      bytes_.append(reinterpret_cast<const char*>(&wide), sizeof wide);
    }
  }

  std::string bytes_;
};

}  // namespace tandem::jni
