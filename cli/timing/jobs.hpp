#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <tandem/tandem.hpp>
#include <vector>

namespace bench {

/// One launch of a sample kernel, host to host, with one output of one element per item.
struct Job {
  std::string_view source;
  std::string kernel;
  std::string options;
  tandem::Grid grid;
  std::vector<tandem::Argument> arguments;
  std::function<bool(std::size_t)> is_right;
  std::size_t checks = 1 << 18;  ///< How many items it is affordable to compute on the host.

  [[nodiscard]] std::size_t items() const;
  [[nodiscard]] const tandem::Memory& output() const;
  [[nodiscard]] Job undeclared() const;

  /// Fills the output with a value that no job produces.
  void spoil_output() const;
  /// Throws if any element is still spoilt, or one of `checks` evenly spread items is wrong.
  void check_output() const;
};

/// Makes jobs over one set of ordinary vectors, since gigabytes are slow to allocate and fill.
/// A job is valid until a larger one is made. Two-dimensional jobs have about `n` items.
class Jobs {
 public:
  Job vector_add(std::size_t n);
  Job haversine(std::size_t n);
  Job haversine_double(std::size_t n);
  Job fixed_point(std::size_t n, std::uint32_t steps);
  Job mandelbrot(std::size_t n, std::uint32_t limit);
  Job heat(std::size_t n);
  Job nbody(std::size_t n);

  /// Of the vectors, which is what a user's own arrays would take.
  [[nodiscard]] std::size_t bytes() const;

 private:
  template <class T>
  std::span<T> make_room(std::size_t inputs, std::size_t outputs);

  std::vector<float> x_;
  std::vector<float> y_;
  std::vector<std::byte> result_;
};

}  // namespace bench
