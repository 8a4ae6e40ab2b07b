#include "plan/widening.hpp"

#include <algorithm>
#include <utility>

namespace tandem::runtime {
namespace {

constexpr std::size_t max_wide_plans = 32;
/// A range for fewer launches does not repay the second inference.
constexpr std::int64_t min_widened_launches = 4;
constexpr std::int64_t first_widened_launches = 256;
constexpr std::int64_t max_widened_launches = 1 << 16;
constexpr unsigned max_widening_pause = 1024;

/// Data that lies on a lone device does not move for being read. What may be written there is
/// downloaded again when the host wants it, so that has to stay small.
bool moves_no_more(const Operand& exact, const Operand& wide, bool is_split) {
  if (exact.argument != wide.argument || exact.kind != wide.kind || exact.role != wide.role)
    return false;
  if (exact.bytes.covers(wide.bytes) && exact.filled == wide.filled) return true;
  const bool replaces_all = exact.filled && exact.bytes.total() == exact.size;
  return !is_split && wide.kind != PlacementKind::staged && !replaces_all &&
         (!wide.written() || wide.bytes.total() <= exact.bytes.total() + small_transfer_bytes);
}

bool can_stand_in(const Plan& exact, const Plan& wide) {
  return std::ranges::equal(exact.steps, wide.steps, [](const Step& a, const Step& b) {
    return std::ranges::equal(a.operands, b.operands, [&](const Operand& x, const Operand& y) {
      return moves_no_more(x, y, a.is_split);
    });
  });
}

}  // namespace

const std::shared_ptr<const Plan>* Widening::find(const LaunchKey::Words& scalars) {
  std::swap(before_, latest_);
  latest_ = scalars;
  const auto found = std::ranges::find_if(kept_, [&](const Kept& kept) {
    return std::ranges::equal(kept.scalars.low, scalars, std::less_equal()) &&
           std::ranges::equal(scalars, kept.scalars.high, std::less_equal());
  });
  return found == kept_.end() ? nullptr : &found->plan;
}

Widening::Proposal Widening::propose(const LaunchKey& key, std::span<const Parameter> parameters,
                                     std::span<const Argument> arguments) {
  const auto only_scalars_differ = [&] {
    const auto others = static_cast<std::ptrdiff_t>(key.owners.size());
    return std::equal(before_.begin() + others, before_.end(), latest_.begin() + others);
  };
  if (pause_ > 0) --pause_;
  if (pause_ > 0 || before_.size() != latest_.size() || !only_scalars_differ()) return {};

  Proposal proposal{.low = latest_, .high = latest_};
  for (std::size_t word = 0; word < key.owners.size(); ++word) {
    if (before_[word] == latest_[word]) continue;
    const std::size_t index = key.owners[word];
    const Type& type = parameters[index].type;
    const auto& value = std::get<Value>(arguments[index]);
    // A value of the other signedness has to fit, so it is only widened among those that do.
    const bool may_be_any = value.type.scalar == type.scalar || value.type.scalar == Scalar::none;
    analysis::Interval range = analysis::everything;
    if (analysis::is_integer(type.scalar) && value.bytes.size() == size_of(type.scalar) &&
        (launches_ > 0 || !may_be_any)) {
      const auto most =
          std::min<std::uint64_t>(UINT64_MAX >> (65 - 8 * value.bytes.size()), analysis::largest);
      if (std::max(before_[word], latest_[word]) <= most) {
        const auto now = static_cast<std::int64_t>(latest_[word]);
        const std::int64_t last =
            now + analysis::times(now - static_cast<std::int64_t>(before_[word]), launches_);
        range = {0, static_cast<std::int64_t>(most)};
        if (launches_ > 0) range = range & analysis::hull({now, now}, {last, last});
      }
    }
    if (!range.is_finite() && !may_be_any) return {};
    proposal.ranges.push_back({index, range});
    proposal.low[word] = range.is_finite() ? static_cast<std::uint64_t>(range.low) : 0;
    proposal.high[word] = range.is_finite() ? static_cast<std::uint64_t>(range.high) : UINT64_MAX;
  }
  return proposal;
}

void Widening::judge(Proposal proposal, const Plan* exact, std::shared_ptr<const Plan> wide) {
  if (exact && wide && can_stand_in(*exact, *wide)) {
    if (kept_.size() == max_wide_plans) kept_.pop_back();
    kept_.insert(kept_.begin(), {std::move(proposal), std::move(wide)});
    launches_ = std::min(2 * launches_, max_widened_launches);
    last_pause_ = 0;
    return;
  }
  launches_ = launches_ == 0 ? first_widened_launches : launches_ / min_widened_launches;
  if (launches_ >= min_widened_launches) return;
  launches_ = 0;
  pause_ = last_pause_ = std::min(4 * last_pause_ + 4, max_widening_pause);
}

}  // namespace tandem::runtime
