#include "execute/verify.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>
#include <string_view>

#include "execute/execute.hpp"
#include "launch/check.hpp"
#include "launch/work.hpp"
#include "memory/merge.hpp"
#include "plan/candidates.hpp"

namespace tandem::runtime {
namespace {

/// The contents of every binding.
using Contents = std::vector<std::string>;

std::byte* bytes_of(std::string& text) { return reinterpret_cast<std::byte*>(text.data()); }

/// One part of the grid on one device.
class Trial {
 public:
  Trial(const Launch& launch, std::size_t device, schedule::Range units)
      : launch_(launch), device_(device), units_(units), box_(launch.shape.box(units)) {}

  /// Returns the contents after the part has run.
  [[nodiscard]] Contents check(const Contents& before) const {
    Contents after = compare_runs(before, Poison::nan);
    // An array that already holds the right values hides both a stray write and a missing one.
    for (std::size_t b = 0; b < before.size(); ++b) {
      const Binding::Role role = binding(b).role;
      if (role == Binding::Role::input || binding(b).combined()) continue;
      Contents changed = before;
      poison(b, changed[b], Poison::number,
             role == Binding::Role::output ? memory::ByteSet(binding(b).whole()) : outside(b));
      (void)compare_runs(changed, Poison::number);
    }
    return after;
  }

 private:
  /// What a float becomes. A NaN spreads through sums, but an update leaves it as it is.
  enum class Poison { nan, number };

  /// Runs the part with no declarations, and then with all outside them poisoned.
  [[nodiscard]] Contents compare_runs(const Contents& before, Poison kind) const {
    const Contents plain = run(before, /*combine=*/false);
    Contents poisoned = before;
    for (std::size_t b = 0; b < before.size(); ++b) {
      check_writes(b, before[b], plain[b]);
      poison(b, poisoned[b], kind, outside(b));
    }
    const Contents declared = run(poisoned, /*combine=*/true);
    for (std::size_t b = 0; b < before.size(); ++b) {
      check_writes(b, poisoned[b], declared[b]);
      // Atomics that nothing declares may order the results differently each time.
      if (!launch_.whole_because.empty()) continue;
      if (const auto at = first_difference(b, before, plain, declared))
        blame(b, *at, before, plain, kind);
    }
    return plain;
  }

  [[nodiscard]] const Binding& binding(std::size_t b) const { return launch_.bindings[b]; }

  [[nodiscard]] std::string name(std::size_t b) const {
    return name_argument(launch_.parameters(), binding(b).uses.front().index);
  }

  [[nodiscard]] memory::ByteSet outside(std::size_t b) const {
    return memory::ByteSet(binding(b).whole()) - launch_.footprint(binding(b), box_);
  }

  [[noreturn]] void refute(std::size_t b, const std::string& finding) const {
    const unsigned cut = launch_.shape.cut;
    throw VerifyError(fmt::format(
        "Kernel '{}', {}: {}, for items [{}, {}) of dimension {} on {}. Correct the declaration, "
        "or remove it. No output was changed.",
        launch_.kernel->name(), name(b), finding, box_.begin[cut], box_.end[cut], cut,
        launch_.machine().descriptions[device_].name));
  }

  [[nodiscard]] std::uint64_t element(std::size_t b, std::uint64_t byte) const {
    return byte / binding(b).uses.front().element_bytes;
  }

  /// Runs the part on copies, whole. With `combine`, reductions and lists work as declared.
  [[nodiscard]] Contents run(Contents contents, bool combine) const {
    std::vector<Argument> arguments = launch_.arguments;
    for (std::size_t b = 0; b < contents.size(); ++b) {
      for (const Binding::Use& use : binding(b).uses) {
        auto& memory = std::get<Memory>(arguments[use.index]);
        memory.array = nullptr;
        memory.data = bytes_of(contents[b]) + use.base;
        // Also an `in`, whose stray writes are discarded only if they stay within its buffer.
        memory.direction = Direction::inout;
        if (!combine || !binding(b).combined()) memory.reach = {};
      }
    }
    const auto part =
        std::make_shared<Launch>(launch_.kernel, launch_.signature, launch_.routine,
                                 RunOptions{.stop = launch_.options.stop, .device = device_},
                                 launch_.shape, std::move(arguments));
    part->shape.cut = launch_.shape.cut;
    part->units = units_;
    part->always_combine = combine;
    (void)execute_launch(part, memory::now());
    return contents;
  }

  void check_writes(std::size_t b, std::string_view before, std::string_view after) const {
    const memory::ByteSet forbidden = outside(b);
    for (const memory::Bytes range : forbidden.ranges()) {
      if (const auto at = first_mismatch(before, after, range)) {
        refute(b,
               fmt::format("element {} is written, but lies outside the reach", element(b, *at)));
      }
    }
  }

  /// Changes every value in `bytes`. An integer becomes 0 or 1, which is still a safe index.
  void poison(std::size_t b, std::string& contents, Poison kind,
              const memory::ByteSet& bytes) const {
    const Scalar scalar = binding(b).scalar;
    const std::size_t width = scalar == Scalar::none ? binding(b).store_unit : size_of(scalar);
    for (const memory::Bytes range : bytes.ranges()) {
      for (std::uint64_t at = range.begin; at < range.end; at += width) {
        const std::size_t size = std::min(width, range.end - at);
        const bool zero = std::string_view(contents).substr(at, size).find_first_not_of('\0') ==
                          std::string_view::npos;
        const bool to_nan = is_floating(scalar) && kind == Poison::nan;
        std::memset(&contents[at], to_nan ? 0xFF : 0, size);
        if (to_nan || !zero) continue;
        // With just its second highest bit set, a float of any width is 2.
        contents[is_floating(scalar) ? at + size - 1 : at] = is_floating(scalar) ? 0x40 : 1;
      }
    }
  }

  static std::optional<std::uint64_t> first_mismatch(std::string_view a, std::string_view b,
                                                     memory::Bytes range) {
    const char* const end = a.data() + range.end;
    const char* const at = std::mismatch(a.data() + range.begin, end, b.data() + range.begin).first;
    return at == end ? std::nullopt : std::optional<std::uint64_t>(at - a.data());
  }

  [[nodiscard]] std::optional<std::uint64_t> first_difference(std::size_t b, const Contents& before,
                                                              const Contents& plain,
                                                              const Contents& other) const {
    const Binding& array = binding(b);
    if (array.role == Binding::Role::appended) return list_difference(b, before, plain, other);
    if (array.role == Binding::Role::reduced && array.memory().reach.reduction == Reduction::sum) {
      if (array.scalar == Scalar::f32) return sum_difference<float>(plain[b], other[b]);
      if (array.scalar == Scalar::f64) return sum_difference<double>(plain[b], other[b]);
    }
    const memory::ByteSet inside = launch_.footprint(array, box_);
    for (const memory::Bytes range : inside.ranges()) {
      if (const auto at = first_mismatch(plain[b], other[b], range)) return at;
    }
    return std::nullopt;
  }

  /// Each addition may round, relative to the largest sum, and their order is not fixed.
  template <class T>
  [[nodiscard]] std::optional<std::uint64_t> sum_difference(const std::string& a,
                                                            const std::string& b) const {
    const double tolerance = std::min(
        0.05, std::numeric_limits<T>::epsilon() * (16.0 + static_cast<double>(items_in(box_))));
    for (std::size_t at = 0; at < a.size(); at += sizeof(T)) {
      T x;
      T y;
      std::memcpy(&x, &a[at], sizeof(T));
      std::memcpy(&y, &b[at], sizeof(T));
      if (std::abs(x - y) > tolerance * std::max({std::abs(x), std::abs(y), T{1}}) ||
          std::isnan(x) != std::isnan(y))
        return at;
    }
    return std::nullopt;
  }

  /// New entries compare in any order. A list that overflows keeps whichever came first.
  [[nodiscard]] std::optional<std::uint64_t> list_difference(std::size_t b, const Contents& before,
                                                             const Contents& plain,
                                                             const Contents& other) const {
    const Binding& list = binding(b);
    const Binding& counter = launch_.counter_of(list);
    const auto used = [&](const Contents& contents) {
      const std::string& count =
          contents[static_cast<std::size_t>(&counter - launch_.bindings.data())];
      return list.bytes_of_slots(
          memory::read_counter(reinterpret_cast<const std::byte*>(count.data()), counter.scalar));
    };
    const memory::Bytes added{used(before), std::max(used(before), used(plain))};
    for (const memory::Bytes rest : {memory::Bytes{0, added.begin}, {added.end, list.bytes}}) {
      if (const auto at = first_mismatch(plain[b], other[b], rest)) return at;
    }
    if (added.end == list.bytes) return std::nullopt;
    const auto sorted = [&](std::string_view contents) {
      std::vector<std::string_view> entries;
      const std::uint64_t size = list.bytes_of_slots(1);
      for (std::uint64_t at = added.begin; at < added.end; at += size)
        entries.push_back(contents.substr(at, size));
      std::sort(entries.begin(), entries.end());
      return entries;
    };
    return sorted(plain[b]) == sorted(other[b]) ? std::nullopt : std::optional(added.begin);
  }

  /// Finds the declaration that made `victim` differ, by poisoning one array at a time.
  [[noreturn]] void blame(std::size_t victim, std::uint64_t at, const Contents& before,
                          const Contents& plain, Poison kind) const {
    for (std::size_t b = 0; b < before.size(); ++b) {
      if (!binding(b).sliced) continue;
      Contents poisoned = before;
      poison(b, poisoned[b], kind, outside(b));
      if (first_difference(victim, before, plain, run(std::move(poisoned), /*combine=*/false))) {
        refute(b, fmt::format("it is read outside its reach, so that element {} of {} differs",
                              element(victim, at), name(victim)));
      }
    }
    refute(victim,
           fmt::format("element {} differs from a run with no declarations", element(victim, at)));
  }

  const Launch& launch_;
  const std::size_t device_;
  const schedule::Range units_;
  const Piece box_;
};

void run_trials(const Launch& launch) {
  const auto declared = [](const Binding& binding) {
    const auto by_caller = [](const Binding::Use& use) { return !use.memory->reach.inferred; };
    return (binding.sliced || binding.combined()) && std::ranges::any_of(binding.uses, by_caller);
  };
  if (launch.units.empty() ||
      std::none_of(launch.bindings.begin(), launch.bindings.end(), declared))
    return;

  Contents contents;
  for (const Binding& binding : launch.bindings) {
    if (binding.array) binding.array.fetch(memory::ByteSet(binding.whole()), nullptr);
    contents.emplace_back(reinterpret_cast<const char*>(binding.host), binding.bytes);
  }
  std::vector<std::size_t> devices;
  const Candidates candidates(launch);
  for (std::size_t d = 0; d < launch.machine().devices.size(); ++d) {
    if (candidates.offer(d).state == schedule::Candidate::State::ready) devices.push_back(d);
  }

  if (devices.empty()) return;  // The host works on the caller's arrays, whatever is declared.

  // At least three parts, so that one has a neighbour on each side.
  const std::uint64_t units = launch.units.size();
  const std::uint64_t parts =
      launch.whole_because.empty()
          ? std::min<std::uint64_t>(units, std::max<std::size_t>(3, devices.size()))
          : 1;
  const auto boundary = [&](std::uint64_t part) {
    return launch.units.begin + units / parts * part + std::min(part, units % parts);
  };
  for (std::uint64_t part = 0; part < parts; ++part) {
    contents = Trial(launch, devices[part % devices.size()], {boundary(part), boundary(part + 1)})
                   .check(contents);
  }
}

}  // namespace

void verify_declarations(const Launch& launch) {
  run_trials(launch.as_declared ? *launch.as_declared : launch);
  if (!launch.correction_is_certain) return;
  throw VerifyError(
      fmt::format("Kernel '{}', {}. Correct the declaration, or remove it. No output was changed.",
                  launch.kernel->name(), launch.correction));
}

}  // namespace tandem::runtime
