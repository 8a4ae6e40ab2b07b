#pragma once
// A query has a form, which decides its program, and numbers and arrays, which are that program's
// arguments.
#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/untyped.hpp"

namespace tandem::algorithms {

/// Where in a query and its operator one of a kernel's arguments is found.
struct Slot {
  enum class Kind { size, first, identity, capture, last_index, table };

  Kind kind = Kind::size;
  std::size_t step = 0;   ///< The number of steps stands for the operator.
  std::size_t index = 0;  ///< Among the captures or the tables of that step's function.
};

/// The last of a kernel's parameters are these values, then a pointer for each of the query's
/// loads, and then one for each of these lookup tables.
struct SlotContents {
  std::vector<Value> values;
  std::vector<Memory> tables;
};

[[nodiscard]] const Function& function_at(const untyped::Query& query, const Operator* op,
                                          std::size_t step);
/// Of any slot but a table.
[[nodiscard]] Value value_in(Slot slot, const untyped::Query& query, const Operator* op);
[[nodiscard]] SlotContents contents_of(std::span<const Slot> slots, const untyped::Query& query,
                                       const Operator* op);

/// Equal only for arguments of which `generate` makes the same program, or which it refuses alike.
/// Files are told apart by their addresses, so they must be constants.
[[nodiscard]] std::string form_of(const untyped::Query& query, const Operator* op,
                                  std::initializer_list<std::string_view> files);

}  // namespace tandem::algorithms
