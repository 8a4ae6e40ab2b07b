#pragma once
// What the C API's files share: the handles, and checks on what C hands in.
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/array.hpp"
#include "tandem/engine.hpp"
#include "tandem/tandem.h"

struct tandem_engine : tandem::Engine {
  using Engine::Engine;
};

struct tandem_program {
  tandem::Program program;
  std::vector<std::string> kernel_names;
};

struct tandem_kernel : tandem::Kernel {
  std::vector<tandem_parameter> described;  ///< They point into `parameters()`.
};

struct tandem_array {
  tandem::UntypedArray elements;
  tandem::HostType type;
};

struct tandem_view {
  std::shared_ptr<void> loan;
};

struct tandem_event : tandem::Event {};

struct tandem_stop : std::stop_source {};

namespace tandem::c {

/// Keeps the message of the exception being handled, and returns its status.
tandem_status current_failure() noexcept;

template <class Body>
tandem_status guarded(Body body) noexcept {
  try {
    body();
    return TANDEM_OK;
  } catch (...) {
    return current_failure();
  }
}

[[noreturn]] void refuse_null(std::string_view name);
[[noreturn]] void refuse_enumerator(std::string_view type, int value);

template <class T>
T& required(T* pointer, std::string_view name) {
  if (!pointer) refuse_null(name);
  return *pointer;
}

inline std::string_view required_text(const char* text, std::string_view name) {
  return &required(text, name);
}

inline std::string_view optional_text(const char* text) { return text ? text : ""; }

template <class T>
std::span<const T> list_of(const T* first, std::size_t count, std::string_view name) {
  if (count != 0 && !first) refuse_null(name);
  return {first, count};
}

/// C lets an enum hold any `int`, which C++ may not read as the enum.
template <class To, class Enum>
To enumerator(const Enum& given, Enum last, std::string_view type) {
  static_assert(sizeof(Enum) == sizeof(int));
  int value = 0;
  std::memcpy(&value, &given, sizeof value);
  if (value < 0 || value > static_cast<int>(last)) refuse_enumerator(type, value);
  return static_cast<To>(value);
}

[[nodiscard]] Reduction to_reduction(const tandem_reduction& reduction);
[[nodiscard]] HostType to_host_type(const tandem_type& type, std::size_t element_size);
[[nodiscard]] Memory to_memory(const tandem_data& data, Direction direction);

[[nodiscard]] EngineOptions to_engine_options(const tandem_engine_options* options);
[[nodiscard]] Grid to_grid(const tandem_grid& grid);
[[nodiscard]] std::vector<Argument> to_arguments(const tandem_argument* arguments,
                                                 std::size_t count);
[[nodiscard]] RunOptions to_options(const tandem_run_options* options);
[[nodiscard]] tandem_report* export_report(Report report);
/// A copy for `tandem_text_free`.
[[nodiscard]] char* export_text(const std::string& text);

/// Calls `work` with the engine and options, and hands on the report that it returns.
template <class Work>
tandem_status reported(tandem_engine* engine, const tandem_run_options* options,
                       Work work) noexcept {
  return guarded([&] {
    Report report = work(required(engine, "engine"), to_options(options));
    if (options && options->report) *options->report = export_report(std::move(report));
  });
}

}  // namespace tandem::c
