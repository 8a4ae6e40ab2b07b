#pragma once
#include <span>

#include "execute/launch.hpp"
#include "execute/placement.hpp"

namespace tandem::execute {

struct Enqueued {
  cl::Event event;
  bool first_of_its_form = false;  ///< The driver may compile again before it runs.
};

/// Sets the kernel's arguments and enqueues one piece. Arrays with no placement are null.
/// Needs `Link::launching` held. If it throws, nothing has been enqueued.
[[nodiscard]] Enqueued enqueue_piece(const Launch& launch, memory::Link& link, BuiltKernel& kernel,
                                     const Piece& piece, std::span<Placement* const> placements);

}  // namespace tandem::execute
