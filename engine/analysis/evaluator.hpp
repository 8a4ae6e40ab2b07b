#pragma once
#include <optional>
#include <span>
#include <vector>

#include "analysis/indexing.hpp"
#include "analysis/region.hpp"
#include "tandem/argument.hpp"

namespace tandem::analysis {

/// A launch's grid. Unused dimensions hold what OpenCL reports for them.
struct Geometry {
  unsigned dimensions = 1;
  std::array<std::uint64_t, 3> size{1, 1, 1};
  std::array<std::uint64_t, 3> offset{};
  std::array<std::uint64_t, 3> group{1, 1, 1};
  std::array<std::uint64_t, 3> grain = group;  ///< The fewest indices that a piece can have.

  [[nodiscard]] Box items() const;
};

/// Some of the items and iterations that reach an access, for which its place is linear.
struct Case {
  Region region;
  Linear place;
  Linear pixel;
  bool is_reached = true;  ///< Every point of the region surely gets there.

  /// The kernel surely touches each place that the region gives, and no other.
  [[nodiscard]] bool is_exact() const {
    return is_reached && region.doubt(place) == Doubt::none && region.doubt(pixel) == Doubt::none;
  }
};

/// Lets the evaluator see the integers in some of a launch's arrays.
class Tables {
 public:
  [[nodiscard]] virtual bool has(std::size_t parameter) const = 0;
  /// The least and the greatest of those that start at byte `starts.low`, which is not negative,
  /// and at every `stride` bytes from there up to `starts.high`. Empty if none lies in the array.
  [[nodiscard]] virtual Interval bounds(std::size_t parameter, Scalar type, Interval starts,
                                        std::int64_t stride) const = 0;

 protected:
  ~Tables() = default;
};

/// A scalar parameter whose argument stands for all of these values. Unless it is an integer, they
/// are `everything`.
struct ScalarRange {
  std::size_t parameter = 0;
  Interval values;
};

/// Computes a kernel's terms for one launch, as linear functions of the ids and loop counters.
///
/// Where a term depends on a comparison that holds for some items only, the evaluator forks: it
/// goes on with those items, and later starts again for the others. What is not linear becomes a
/// new unknown. Sums and products are kept modulo their type's range, and are brought into that
/// range only where the difference shows.
class Evaluator {
 public:
  enum class Purpose {
    bounds,   ///< The cases cover all that can happen.
    witness,  ///< They may leave some out, and signed overflow wraps round.
  };

  /// The grid is not empty, and the arguments suit the kernel.
  Evaluator(std::span<const Term> terms, const Geometry& grid, std::span<const Argument> arguments,
            const Tables* tables = nullptr, std::span<const ScalarRange> ranges = {});

  /// Of the items in the box for which `condition` holds too. Nothing if there are too many.
  [[nodiscard]] std::optional<std::vector<Case>> cases(const Access& access, const Box& items,
                                                       Purpose purpose = Purpose::bounds,
                                                       TermId condition = always);

  [[nodiscard]] const Geometry& grid() const { return grid_; }

 private:
  using Truth = std::optional<bool>;

  /// A floating number: `scale * base`, plus something from `low` to `high`.
  struct Real {
    Linear base;
    double scale = 0;
    double low = 0;
    double high = 0;

    [[nodiscard]] bool is_known() const { return scale == 0 && low == high; }
  };

  /// A value that was taken to lie in its type's range, while a loop's tests were being read.
  struct Assumption {
    Linear sum;
    Scalar type = Scalar::none;
    TermId test = unknown_term;
  };

  /// A loop whose tests are being read, so that its counter has no bound yet.
  struct OpenLoop {
    std::uint32_t counter = 0;
    TermId test = unknown_term;
    std::vector<Assumption> assumptions;
  };

  /// What a failed attempt has shown about an iteration term or one of its tests.
  enum class Treatment : std::uint8_t { usual, unrolled, loose };

  /// While it lives, a loop and all that follows it are computed afresh, for another iteration.
  class OtherIteration {
   public:
    OtherIteration(Evaluator& evaluator, TermId iteration);
    OtherIteration(const OtherIteration&) = delete;
    OtherIteration& operator=(const OtherIteration&) = delete;
    ~OtherIteration();

   private:
    Evaluator& evaluator_;
    TermId iteration_;
    std::vector<std::pair<std::size_t, TermId>> hidden_;
  };

  // evaluator.cpp: paths and conditions.
  bool explore(const Access& access, const Box& items, TermId condition, std::vector<Case>& found);
  [[nodiscard]] bool can_fork() const { return position_ < max_forks_; }
  bool fork();
  void start_again(TermId term, Treatment treatment);
  bool take_step();
  [[nodiscard]] const Linear* recall(TermId id) const;
  void remember(TermId id, const Linear& value);
  void require(const Linear& sum, Interval range);
  Truth is_at_most(const Linear& sum, std::int64_t limit, bool must_decide = false);
  Linear difference(const Term& comparison);
  Truth truth(TermId condition);
  Truth decide(const Term& condition);
  void assume(TermId condition, bool holds);

  // evaluate_integers.cpp
  Linear unknown(Scalar type, Doubt doubt);
  Linear within(Interval range, const Linear& from, const Linear& and_from = {});
  Linear value(TermId id);
  Linear exact(TermId id);
  Linear fitted(const Linear& sum, Scalar type, bool wraps);
  [[nodiscard]] bool fits(const Linear& sum, Scalar type) const;
  [[nodiscard]] const ScalarRange* range_for(std::size_t parameter) const;
  Linear argument(const Term& term);
  Linear load(const Term& term);
  Linear compute(TermId id);
  Linear conversion(const Term& term);
  Linear pinned(const Linear& sum);
  Linear product(const Linear& a, const Linear& b);
  Linear quotient(const Linear& numerator, std::int64_t divisor);
  Linear modulo(const Linear& numerator, std::int64_t divisor);
  Linear division(const Term& term);
  Linear shift(const Term& term);
  Linear masked(const Linear& sum, std::int64_t mask);
  Linear bitwise(const Term& term);
  Linear extreme(bool is_min, const Linear& a, const Linear& b);
  Linear choice(const Term& term);

  // evaluate_loops.cpp
  bool bound_by_test(TermId test, const Linear& counter);
  Linear iteration(TermId id);
  Linear unroll(TermId id);
  Linear loop_variable(TermId id);
  Linear after(const Term& term);

  // evaluate_reals.cpp
  [[nodiscard]] std::pair<double, double> extent(const Real& real) const;
  [[nodiscard]] Real rounded(Real real) const;
  [[nodiscard]] Real sum(const Real& a, Real b, double sign) const;
  [[nodiscard]] Real product(Real a, Real b) const;
  [[nodiscard]] Real number(double value) const;
  [[nodiscard]] Real from_integer(const Linear& whole) const;
  Real rounding(const Term& term);
  Real real(TermId id);
  Real compute_real(const Term& term);
  std::optional<Linear> floor(const Real& real);
  Linear truncation(const Term& conversion);
  Linear row(const Term& term);

  std::span<const Term> terms_;
  Geometry grid_;
  std::span<const Argument> arguments_;
  const Tables* tables_;
  std::span<const ScalarRange> ranges_;
  int steps_left_ = 200'000;  ///< A launch should start promptly.

  // For one access.
  Purpose purpose_ = Purpose::bounds;
  std::size_t max_forks_ = 0;
  std::vector<bool> forks_;            ///< The ways taken. The first to be tried is `true`.
  std::vector<Treatment> treatments_;  ///< By term.
  bool starts_again_ = false;

  // For one path.
  std::size_t position_ = 0;  ///< In `forks_`.
  Region region_;
  bool is_reached_ = true;
  bool is_first_iteration_only_ = false;  ///< Of the loop that was last counted, for a witness.
  std::vector<std::pair<TermId, Linear>> known_;
  std::vector<std::uint32_t> slots_;  ///< By term: where in `known_` it was last put.
  std::vector<OpenLoop> open_loops_;
  int depth_ = 0;
};

/// The values of an integer type.
[[nodiscard]] Interval range_of(Scalar type);

}  // namespace tandem::analysis
