#pragma once
#include <optional>
#include <unordered_map>

#include "analysis/indexing.hpp"
#include "analysis/token.hpp"

namespace tandem::analysis {

/// Builds the terms of one kernel. Constants are folded, and equal terms are made once, so they can
/// be compared by their ids. A floating term that cannot be followed is `unknown_term`.
class Terms {
 public:
  Terms();
  [[nodiscard]] TermId size() const { return static_cast<TermId>(terms_.size()); }
  [[nodiscard]] const Term& operator[](TermId id) const { return terms_[id]; }
  /// The value of an integer constant.
  [[nodiscard]] std::optional<std::int64_t> known(TermId id) const;

  TermId make(Term term);
  /// A term that equals no other.
  TermId make_unique(Term term);
  TermId opaque(Scalar type);
  TermId constant(Scalar type, std::int64_t value);
  TermId real(Scalar type, double value);
  TermId convert(TermId value, Scalar type);
  /// For the kinds from `add` to `max`.
  TermId apply(Term::Kind kind, Scalar type, TermId a, TermId b);
  TermId choice(Scalar type, TermId condition, TermId if_true, TermId if_false);

  /// `less` or `equal`.
  TermId compare(Term::Kind kind, TermId a, TermId b);
  /// The condition that a number is not zero.
  TermId test(TermId value);
  TermId negation(TermId condition);
  TermId both(TermId a, TermId b);
  TermId either(TermId a, TermId b);
  /// `either`, if that is no more complex than `a`.
  std::optional<TermId> simple_either(TermId a, TermId b);

  /// Where two paths meet.
  struct Junction {
    TermId guard = never;     ///< One of them was taken.
    TermId is_first = never;  ///< Given that: it was the first.
  };
  Junction join(TermId first, TermId second);

  // loop_terms.cpp

  /// Completes a `carried` term, with the kind that says most about it.
  void close_variable(TermId variable, TermId next, Budget& steps);
  /// Completes an `iteration` term, after its variables.
  void close_loop(TermId iteration, TermId continues, Budget& steps);
  TermId after(TermId iteration, TermId value);

  /// Drops the terms that the accesses do not need.
  [[nodiscard]] Indexing extract(Indexing indexing) &&;

 private:
  struct Hash {
    std::size_t operator()(const Term& term) const;
  };
  class Growth;

  [[nodiscard]] bool varies(TermId id, TermId iteration, Budget& steps) const;
  [[nodiscard]] bool is_linear(TermId id, TermId iteration, Budget& steps, int depth = 0) const;

  std::vector<Term> terms_;
  std::unordered_map<Term, TermId, Hash> ids_;
};

/// The operator of C that an arithmetic kind stands for, or zero.
[[nodiscard]] Word operator_of(Term::Kind kind);

/// `bits` as that integer type holds them. A `ulong` keeps its bits.
[[nodiscard]] std::int64_t wrapped(std::int64_t bits, Scalar type);

/// What an arithmetic kind, `less` or `equal` gives for two constants, if that is defined.
[[nodiscard]] std::optional<std::int64_t> fold(Term::Kind kind, Scalar type, std::int64_t a,
                                               std::int64_t b);

}  // namespace tandem::analysis
