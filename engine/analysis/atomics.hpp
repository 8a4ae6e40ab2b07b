#pragma once
// What a kernel is proved to do with its atomics, such that each device can work on its own copy.
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "tandem/parameter.hpp"
#include "tandem/reach.hpp"

namespace tandem::analysis {

/// A comparison that the kernel makes, which has one outcome for every slot with
/// `scale * slot < factor * parameter + offset`.
struct SlotLimit {
  std::int64_t scale = 1;
  std::int64_t factor = 0;
  std::size_t parameter = 0;  ///< An integer passed by value, unless `factor` is 0.
  std::int64_t offset = 0;

  bool operator==(const SlotLimit&) const = default;
};

/// The part that one parameter plays in a kernel's atomics.
struct AtomicUse {
  enum class Kind {
    none,       ///< It plays none, or `obstacle` says why none could be proved.
    reduction,  ///< It gets only updates of one operation, and nothing depends on their results.
    counter,    ///< Its first integer is only added to, and the results serve only as slots.
    list,       ///< It gets only stores of whole words, within slots that `counter` gave out.
  };

  Kind kind = Kind::none;
  Reduction reduction = Reduction::sum;
  Scalar scalar = Scalar::none;   ///< Of a reduction's or a counter's elements.
  std::vector<SlotLimit> limits;  ///< A counter's.
  std::size_t counter = 0;        ///< A list's, as a position among the parameters.
  std::uint64_t slot_bytes = 0;   ///< A list's.
  std::string obstacle;           ///< A clause: "line 7 also reads it".

  bool operator==(const AtomicUse&) const = default;
};

}  // namespace tandem::analysis
