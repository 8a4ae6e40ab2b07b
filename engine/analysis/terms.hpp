#pragma once
#include <span>

#include "analysis/indexing.hpp"
#include "analysis/integer.hpp"
#include "analysis/types.hpp"

namespace tandem::analysis {

/// The terms of one function, made as it is read. Whatever cannot be expressed is `unknown_term`,
/// as is everything in a table that is not open.
class Terms {
 public:
  void open();
  /// For a function whose control flow is not followed: nothing will be extracted.
  void abandon() { is_open_ = false; }
  [[nodiscard]] TermId size() const { return static_cast<TermId>(terms_.size()); }

  TermId constant(Integer value);
  TermId parameter(Qualified type, std::size_t position);
  /// What OpenCL's function of this kind returns.
  TermId id(Term::Kind kind, Integer dimension);
  TermId convert(TermId value, Qualified type);
  /// Any of C's binary operators. Only the left side may be a place.
  TermId binary(Word operation, TermId left, TermId right);
  TermId extreme(Term::Kind kind, TermId left, TermId right);
  TermId choice(TermId condition, TermId if_true, TermId if_false);

  /// The condition that a number is not zero.
  TermId test(TermId number);
  TermId negation(TermId condition);
  TermId both(TermId left, TermId right);

  /// A variable stands for its one assignment wherever it is read. A second makes it unknown, in
  /// the terms already made from it too, so the order of statements does not matter.
  TermId variable(Qualified type);
  void assign(TermId variable, TermId value);
  void forget(TermId variable);
  /// A loop adds `step` to the variable while `condition` holds.
  void count(TermId variable, TermId condition, std::int64_t step);

  /// The accesses with just the terms that they need, so that kernels which index alike are equal.
  [[nodiscard]] Indexing extract(std::vector<Access> accesses) const;

 private:
  TermId add(const Term& term);
  [[nodiscard]] bool is_condition(TermId id) const;
  [[nodiscard]] bool is_number(TermId id) const;
  [[nodiscard]] Scalar common_type(TermId left, TermId right) const;
  TermId less(TermId left, TermId right);
  TermId either(TermId left, TermId right);

  std::vector<Term> terms_;
  bool is_open_ = false;
};

}  // namespace tandem::analysis
