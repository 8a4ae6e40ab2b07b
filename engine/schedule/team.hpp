#pragma once
#include <bit>
#include <cstddef>
#include <cstdint>

namespace tandem::schedule {

/// The most devices that one engine can balance.
inline constexpr std::size_t max_devices = 64;

/// A set of devices, by position. Iterates in device order.
class Team {
 public:
  struct Iterator {
    std::uint64_t rest;

    std::size_t operator*() const { return static_cast<std::size_t>(std::countr_zero(rest)); }
    void operator++() { rest &= rest - 1; }
    friend bool operator==(Iterator, Iterator) = default;
  };

  Team() = default;
  static Team of(std::size_t device) { return Team(std::uint64_t{1} << device); }
  static Team all(std::size_t count) {
    return Team(count == max_devices ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1);
  }

  [[nodiscard]] Iterator begin() const { return {bits_}; }
  [[nodiscard]] static Iterator end() { return {0}; }
  [[nodiscard]] std::size_t first() const { return *begin(); }
  [[nodiscard]] int size() const { return std::popcount(bits_); }
  [[nodiscard]] bool empty() const { return bits_ == 0; }
  [[nodiscard]] bool single() const { return std::has_single_bit(bits_); }
  [[nodiscard]] bool has(std::size_t device) const { return (bits_ >> device & 1) != 0; }
  [[nodiscard]] bool within(Team other) const { return (*this - other).empty(); }

  void add(std::size_t device) { *this = *this | of(device); }
  void remove(std::size_t device) { *this = *this - of(device); }

  template <class Predicate>
  [[nodiscard]] Team where(Predicate keep) const {
    Team kept;
    for (const std::size_t device : *this)
      if (keep(device)) kept.add(device);
    return kept;
  }

  template <class Predicate>
  [[nodiscard]] bool any(Predicate test) const {
    return !where(test).empty();
  }
  template <class Term>
  [[nodiscard]] double sum(Term term) const {
    double total = 0;
    for (const std::size_t device : *this) total += term(device);
    return total;
  }
  /// The first member with the lowest `score`. The team must not be empty.
  template <class Score>
  [[nodiscard]] std::size_t lowest(Score score) const {
    std::size_t best = first();
    auto best_score = score(best);
    for (const std::size_t device : *this - of(best)) {
      if (const auto next = score(device); next < best_score) {
        best = device;
        best_score = next;
      }
    }
    return best;
  }

  friend Team operator|(Team a, Team b) { return Team(a.bits_ | b.bits_); }
  friend Team operator&(Team a, Team b) { return Team(a.bits_ & b.bits_); }
  friend Team operator-(Team a, Team b) { return Team(a.bits_ & ~b.bits_); }
  friend bool operator==(Team, Team) = default;

 private:
  explicit Team(std::uint64_t bits) : bits_(bits) {}

  std::uint64_t bits_ = 0;
};

}  // namespace tandem::schedule
