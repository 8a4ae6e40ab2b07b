#pragma once
// The rule that a value is kept or refused, unless the caller stated a narrower type.
// `untyped::convert` applies it to one number, and this to the elements of a query.
#include <optional>

#include "tandem/untyped.hpp"

namespace tandem::algorithms {

/// Throws ArgumentError if a checked step would change a value. Where the types and the function's
/// text do not rule that out, it takes a pass over the input. A step that is only converted
/// afterwards gets that later type if it needs it, and the query with that change is returned.
[[nodiscard]] std::optional<untyped::Query> check_conversions(Engine& engine,
                                                              const RunOptions& options,
                                                              const untyped::Query& query);

}  // namespace tandem::algorithms
