#pragma once
#include <span>
#include <string>

#include "launch/binding.hpp"
#include "launch/shape.hpp"
#include "tandem/argument.hpp"
#include "tandem/options.hpp"

namespace tandem::runtime {

// These throw ArgumentError, with a message that is to follow the kernel's name.

/// Checks count, kind, type, size and reach, and resolves each list's counter to its position.
void check_arguments(const analysis::KernelFacts& facts, const Shape& shape,
                     std::span<Argument> arguments);

/// Checks that no array is on other machines, and that each slice holds what its reach touches.
void check_at_hand(std::span<const Parameter> parameters, const Shape& shape,
                   std::span<const Binding> bindings);

void check_options(const RunOptions& options, std::size_t devices);

/// "argument 3 ('c')", counting from 1.
[[nodiscard]] std::string name_argument(std::span<const Parameter> parameters, std::size_t index);

/// The size of the elements that a reach counts: the kernel's, or where that is unknown the host's.
[[nodiscard]] std::size_t element_bytes(const Parameter& parameter, const Memory& memory);

/// The type in which a reduced array is combined.
[[nodiscard]] Scalar reduced_scalar(const Parameter& parameter, const Memory& memory);

}  // namespace tandem::runtime
