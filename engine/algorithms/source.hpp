#pragma once
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "algorithms/slots.hpp"
#include "tandem/untyped.hpp"

namespace tandem::algorithms {

/// An OpenCL C program that reads one query, and the arguments through which it does.
struct Source {
  std::string text;
  std::vector<Slot> slots;
  /// The caller's functions, for a message. They last as long as the query and operator.
  std::vector<std::string_view> functions;
};

/// Fuses the query's steps into query.cl's `element_at`, for the kernels in `files`. The identity
/// of `op`, if there is one, must be of the query's working type. Throws ArgumentError.
/// Whatever this reads must be a part of `form_of`.
[[nodiscard]] Source generate(const untyped::Query& query, const Operator* op,
                              std::initializer_list<std::string_view> files);

/// Whether the step only converts its one input.
[[nodiscard]] bool is_conversion(const untyped::Query::Step& step);

/// True only if the function of so many inputs uses nothing but them, its captures and tables,
/// `int` constants, operators, `min`, `max` and `clamp`; and `i`, if `with_position`. Its result is
/// then of one of their types.
[[nodiscard]] bool is_plain_arithmetic(const Function& function, std::size_t inputs,
                                       bool with_position);

}  // namespace tandem::algorithms
