#pragma once
#include <optional>
#include <span>

#include "analysis/indexing.hpp"
#include "analysis/integer.hpp"
#include "analysis/types.hpp"

namespace tandem::analysis {

/// The terms of one function, made as it is read. Whatever cannot be expressed is `unknown_term`.
class Terms {
 public:
  Terms();
  [[nodiscard]] TermId size() const { return static_cast<TermId>(terms_.size()); }
  [[nodiscard]] const Term& operator[](TermId id) const { return terms_[id]; }

  TermId data() { return add({Term::Kind::data, Scalar::i32}); }
  /// What is read from a buffer of this type.
  TermId data(Qualified type);
  TermId constant(Integer value);
  TermId parameter(Qualified type, std::size_t position);
  /// What OpenCL's function of this kind returns.
  TermId id(Term::Kind kind, Integer dimension);
  TermId convert(TermId value, Qualified type);
  /// Any of C's binary operators, on numbers.
  TermId binary(Word operation, TermId left, TermId right);
  TermId step(TermId place, TermId count, std::int64_t bytes_each);
  TermId extreme(Term::Kind kind, TermId left, TermId right);
  TermId magnitude(TermId value);
  TermId product_of_24_bits(TermId left, TermId right);
  TermId choice(TermId condition, TermId if_true, TermId if_false);

  /// The condition that a number is not zero.
  TermId test(TermId number);
  TermId negation(TermId condition);
  TermId both(TermId left, TermId right);
  TermId either(TermId left, TermId right);

  /// A version of a variable stands for its one assignment wherever it is read. A second makes it
  /// unknown, in the terms already made from it too, so the order of statements does not matter.
  TermId variable(Qualified type);
  void assign(TermId variable, TermId value);
  void forget(TermId variable);
  /// See `Term::is_uncertain`.
  void doubt(TermId id) { terms_[id].is_uncertain = id != unknown_term; }
  /// A loop adds `step` times `sign` to the variable while `condition` holds. Returns the condition
  /// on which the loop is entered.
  TermId count(TermId variable, TermId condition, TermId step, int sign);

  /// The parameter whose buffer a place lies in, if that is known.
  [[nodiscard]] std::optional<std::uint32_t> buffer_of(TermId place) const;
  /// Gives it just the terms that it needs, so that functions which index alike are equal.
  [[nodiscard]] Indexing extract(Indexing uses) const;
  /// Copies in a function's terms, for a call. Returns its accesses and result, in this table.
  [[nodiscard]] Indexing splice(const Indexing& callee, std::span<const TermId> arguments);

 private:
  TermId add(const Term& term);
  [[nodiscard]] bool is_condition(TermId id) const;
  [[nodiscard]] bool is_number(TermId id) const;
  [[nodiscard]] Scalar common_type(TermId left, TermId right) const;
  TermId less(TermId left, TermId right);

  std::vector<Term> terms_;
};

}  // namespace tandem::analysis
