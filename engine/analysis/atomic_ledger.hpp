#pragma once
// The rules by which a kernel's atomics may be shared between devices.
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/analysis.hpp"

namespace tandem::analysis::proof {

using SymbolId = std::uint32_t;

/// A constant plus multiples of symbols.
struct Sum {
  std::int64_t constant = 0;
  std::map<SymbolId, std::int64_t> terms;

  /// Empty if a number in it would pass 31 bits.
  [[nodiscard]] std::optional<Sum> plus(const Sum& other, std::int64_t times) const;
  /// The symbol, if the sum is nothing else.
  [[nodiscard]] std::optional<SymbolId> symbol() const;

  bool operator==(const Sum&) const = default;
};

/// A value that is not known, but is the same wherever it appears.
struct Symbol {
  enum class Kind {
    plain,
    natural,  ///< A loop's variable, which is never negative.
    scalar,   ///< The value of `parameter`.
    buffer,   ///< The address of `parameter`.
    // These depend on what other work-items have done, and so would differ on a device's own copy.
    slot,    ///< What an atomic addition of `amount` to `parameter` returned.
    result,  ///< Any other value that came from `parameter`.
  };

  Kind kind = Kind::plain;
  std::optional<std::size_t> parameter;
  Sum amount;
};

/// The symbols that are known to be less than some sum.
using Bounds = std::map<SymbolId, Sum>;

/// Ends the proof.
struct Unproved {
  std::string clause;
};

/// Keeps what is done to each parameter. Any method throws Unproved if that breaks a rule.
class Ledger {
 public:
  /// The parameters that a pointer may lead into.
  using Targets = std::vector<std::size_t>;

  explicit Ledger(const KernelFacts& facts) : facts_(facts), accounts_(facts.parameters.size()) {}

  [[nodiscard]] Sum add_symbol(Symbol symbol = {});
  /// The first symbol in it of this kind, or null.
  [[nodiscard]] const Symbol* find(const Sum& sum, Symbol::Kind kind) const;
  /// The first symbol in it that is a slot or a result, or null.
  [[nodiscard]] const Symbol* shared_in(const Sum& sum) const;
  /// The first of them that has atomics or volatile access.
  [[nodiscard]] std::optional<std::size_t> shared_among(const Targets& targets) const;

  /// The kernel's behaviour depends on this value.
  void use(const Sum& value) const;
  void read(const Targets& targets);
  /// `bytes` is zero if it may store less than whole words.
  void store(const Targets& targets, const Sum& address, std::size_t bytes, const Bounds& bounds);
  /// `counts` is whether it adds to the first integer of its buffer, and cannot subtract.
  void update(const Targets& targets, Reduction operation, Scalar scalar, bool counts);
  /// The kernel asks whether `low`, which has a slot in it, is less than `high`.
  void compare(const Sum& low, const Sum& high, const Bounds& bounds);

  /// `what` follows "line N".
  [[noreturn]] void fail(std::string_view what) const;
  [[nodiscard]] std::vector<AtomicUse> finish();

  std::uint32_t line = 0;  ///< Of the code that is being followed.

 private:
  struct Account {
    AtomicUse use;
    bool gives_slots = false;
    /// The first line that does each of these, or zero.
    std::uint32_t plain_access = 0;
    std::uint32_t other_update = 0;  ///< One that does not count.
  };

  /// A sum with one slot in it, as `scale * slot + rest`.
  struct SlotSum {
    const Symbol* slot = nullptr;
    std::int64_t scale = 0;
    Sum rest;
  };

  [[nodiscard]] SlotSum take_slot(Sum sum);
  /// The most that `rest` can be, less `scale` times the slot's amount. Empty unless that is a
  /// constant and `rest` is never negative.
  [[nodiscard]] static std::optional<std::int64_t> excess(const SlotSum& sum, const Bounds& bounds);
  [[nodiscard]] const std::string& name(std::size_t parameter) const {
    return facts_.parameters[parameter].name;
  }

  const KernelFacts& facts_;
  std::vector<Account> accounts_;
  std::deque<Symbol> symbols_;
  /// Additions of an unknown amount, which may be negative unless their slots are used; with lines.
  std::vector<std::pair<const Symbol*, std::uint32_t>> may_give_back_;
};

}  // namespace tandem::analysis::proof
