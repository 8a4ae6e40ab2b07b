#pragma once
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/untyped.hpp"

namespace tandem::algorithms {

/// An OpenCL C program that reads one query, and the arguments through which it does.
struct Source {
  std::string text;
  /// The last of a kernel's parameters: these values, then a pointer for each of the query's loads.
  std::vector<Value> values;
  /// The caller's functions, for a message. They last as long as the query and operator.
  std::vector<std::string_view> functions;
};

/// Fuses the query's steps into query.cl's `element_at`, for the kernels in `files`. The identity
/// of `op`, if there is one, must be of the query's working type. Throws ArgumentError.
[[nodiscard]] Source generate(const untyped::Query& query, const Operator* op,
                              std::initializer_list<std::string_view> files);

}  // namespace tandem::algorithms
