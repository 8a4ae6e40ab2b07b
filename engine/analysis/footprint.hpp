#pragma once
#include "analysis/band.hpp"

namespace tandem::analysis {

/// The bytes of one array that any piece of one launch can touch.
struct Footprint {
  /// For pieces that are cut along one dimension.
  struct Cut {
    std::vector<Band> bands;
    /// For a written array, pieces must be cut at multiples of so many ids.
    std::uint64_t grain = 1;
    /// What a few equal pieces move between them, with a charge for each run.
    double cost = 0;
    /// Why each device needs the whole array; or with no `obstacle`, if it does not.
    Indexing::Note note;

    [[nodiscard]] bool slices() const { return note.obstacle.empty(); }
  };

  /// Visits what the piece with these ids along a dimension touches. The runs may overlap. What a
  /// part of a piece touches is a part of what the piece does.
  void for_each_run(unsigned dimension, Interval ids, const std::function<void(Runs)>& visit) const;
  /// Sets a cut's `grain`, `cost` and `note`, from its bands.
  void judge(unsigned dimension);

  Geometry grid;
  std::int64_t array_bytes = 0;
  std::int64_t element_bytes = 1;
  bool is_written = false;
  std::array<Cut, 3> cuts;
};

/// What the user is told of an index that has this doubt.
[[nodiscard]] std::string explain(Doubt doubt);

}  // namespace tandem::analysis
