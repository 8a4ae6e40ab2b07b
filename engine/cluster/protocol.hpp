#pragma once
// What the root tells the other ranks during a launch, and what they answer.
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "cluster/distributed_state.hpp"
#include "tandem/grid.hpp"
#include "tandem/report.hpp"

namespace tandem::cluster {

using ByteRanges = std::vector<memory::Bytes>;

/// One stretch of memory, and how it reaches the ranks. Arguments that overlap share one.
struct Operand {
  enum class Way {
    sliced,    ///< Each piece brings what it touches, and takes it back if it is written.
    whole,     ///< A rank's first piece brings all of it. If written, the copies are merged.
    in_place,  ///< A distributed array: each rank has fetched what its share touches.
  };

  struct Use {
    std::size_t position;
    memory::Bytes extent;  ///< In the operand.
    std::uint64_t bytes_before;
    std::uint64_t whole_bytes;
    std::size_t element_bytes;
    // As checked, since only the root can tell which argument is a list's counter. Each rank
    // infers reaches for itself.
    Reach::Kind reach;
    std::size_t counter_position;
  };

  Way way = Way::whole;
  bool written = false;
  /// A distributed array that is gathered on the root, and then travels as the root's own do.
  bool gathered = false;
  std::uint64_t bytes = 0;
  std::vector<Use> uses;
  // In place: the blocks' bounds for this launch, and by rank what its share touches.
  Bounds bounds;
  std::vector<ByteRanges> touched;

  [[nodiscard]] bool merged() const { return way == Way::whole && written; }

  friend auto fields(Operand& o) {
    return std::tie(o.way, o.written, o.gathered, o.bytes, o.uses, o.bounds, o.touched);
  }
};

/// The root broadcasts these before a launch.
using Operands = std::vector<Operand>;

/// A piece is followed by a stream of the whole operands, if it is the rank's first, and then by a
/// stream of the sliced ones. Each rank gets one order that is not a piece, and that is its last.
struct Order {
  enum class Kind {
    piece,
    finish,  ///< Answered, by a rank that has had a piece, with a stream of the merged operands.
    abort,
  };

  Kind kind = Kind::piece;
  double finished_fraction = 0;
  Grid grid{0};
  std::vector<ByteRanges> slices;  ///< By operand.

  friend auto fields(Order& o) { return std::tie(o.kind, o.finished_fraction, o.grid, o.slices); }
};

/// Pieces are answered in order. Each rank sends one `closed`, and that is its last.
struct Reply {
  enum class Kind {
    piece,   ///< Followed by a stream of the sliced operands that are written.
    failed,  ///< The rank will answer no more pieces.
    closed,
  };

  Kind kind = Kind::piece;
  double fixed_seconds = 0;  ///< In which the whole operands arrived.
  Activity upload{Activity::Stage::upload};
  Activity kernel{Activity::Stage::kernel};
  Limit limit = Limit::launch;  ///< Within the rank's engine.
  std::string device_error;     ///< From which the rank's engine recovered.

  friend auto fields(Reply& r) {
    return std::tie(r.kind, r.fixed_seconds, r.upload, r.kernel, r.limit, r.device_error);
  }
};

}  // namespace tandem::cluster
