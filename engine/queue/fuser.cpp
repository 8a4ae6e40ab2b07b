#include "queue/fuser.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "memory/array_part.hpp"

namespace tandem::runtime {
namespace {

/// A program whose launches never repeat must not fill the memory with them.
constexpr std::size_t max_fuser_nodes = 2048;
constexpr std::size_t max_fuser_kernels = 256;
constexpr std::size_t max_forms_of_a_kernel = 32;

/// After so many launches with nothing to fuse, none is looked at for a while. A program of short
/// launches then pays for one in twenty.
constexpr unsigned max_fruitless_launches = 256;
constexpr double rest_seconds = 20e-3;
constexpr unsigned launches_per_clock_reading = 16;

/// What a launch is taken to cost until it has been measured: about a driver's time to start it.
constexpr double unmeasured_launch_seconds = 5e-6;
/// Launches are bound by their arithmetic if fusing seems to save less than this part of their
/// time.
constexpr double min_saved_part = 0.15;
/// What a balanced run loses by emptying the device's queue, which its busy time does not show.
constexpr double balanced_run_seconds = 150e-6;
/// Held launches are let go well within this time, unless the whole process is stalled.
constexpr double max_charged_hold_seconds = 3e-3;

}  // namespace

bool Fuser::is_resting() {
  if (fruitless_ < max_fruitless_launches) return false;
  if (rests_until_ == 0) rests_until_ = memory::now() + rest_seconds;
  if (++skipped_ % launches_per_clock_reading != 0 || memory::now() < rests_until_) return true;
  rests_until_ = 0;
  fruitless_ = 0;
  return false;
}

/// Null while a device that has yet to build the source may see another kernel in it.
Fuser::Kernel* Fuser::kernel_of(const std::shared_ptr<KernelState>& state) {
  if (const auto known = kernels_.find(state.get()); known != kernels_.end()) return &known->second;
  const auto signatures = state->signatures();
  if (signatures->size() != 1 || signatures->front().indexing_may_differ) return nullptr;
  const Signature& signature = signatures->front();
  Kernel& kernel = kernels_[state.get()] = {state};
  if (signature.facts.fusability) kernel.signature = {signatures, &signature};
  return &kernel;
}

std::shared_ptr<Fuser::Form> Fuser::form_of(const Command::Request& request) {
  if (!is_on_ || is_resting()) return nullptr;
  ++fruitless_;
  if (nodes_ > max_fuser_nodes || kernels_.size() > max_fuser_kernels) {
    end_run();
    clear();
  }
  Kernel* const kernel = kernel_of(request.kernel);
  if (!kernel || !kernel->signature || request.options.stop.stop_possible() ||
      !key_.describe(kernel->signature->facts, request.options, request.grid, request.given))
    return nullptr;
  for (const std::shared_ptr<Form>& form : kernel->forms) {
    if (form->key.scalars == key_.scalars && form->key.form == key_.form)
      return form->launch || !form->is_examined ? form : nullptr;
  }
  if (kernel->forms.size() == max_forms_of_a_kernel) kernel->forms.pop_front();
  kernel->forms.push_back(std::make_shared<Form>(Form{key_}));
  return nullptr;
}

/// False if an array overlaps one of the run's without being the same.
bool Fuser::number_arrays(std::span<const Argument> arguments) {
  arrays_.clear();
  for (const Argument& argument : arguments) {
    const Memory* const memory = std::get_if<Memory>(&argument);
    if (!memory) continue;
    const Place own{memory::addresses_of(*memory), memory->array.get()};
    const auto found = std::ranges::find_if(
        places_, [&](const Place& other) { return other.addresses.overlaps(own.addresses); });
    arrays_.push_back(static_cast<std::size_t>(found - places_.begin()));
    if (found == places_.end()) {
      places_.push_back(own);
    } else if (found->addresses != own.addresses || found->array != own.array) {
      return false;
    }
  }
  return true;
}

/// Null if the launch cannot join the node's sequence.
Fuser::Node* Fuser::extend(Node& node, const std::shared_ptr<Form>& form,
                           std::span<const Argument> arguments) {
  if (!number_arrays(arguments)) return nullptr;
  for (Node& child : node.children) {
    if (child.form == form && child.arrays == arrays_) return child.sequence ? &child : nullptr;
  }
  ++nodes_;
  Node& child = node.children.emplace_back(
      Node{&node, form, arrays_, node.sequence.value_or(Sequence()).with(form->launch, arrays_)});
  return child.sequence ? &child : nullptr;
}

bool Fuser::follow(const std::shared_ptr<Command>& command, std::uint64_t number,
                   const std::shared_ptr<Form>& form, bool may_hold) {
  if (building_ && building_->fusion->state != Fusion::State::building) adopt_build();
  const std::span<const Argument> arguments = command->request->given;
  // A loop that was entered midway gets back in step with the sequence that has been built.
  const bool starts_over = at_ && form->starts_fusion && !first_->form->starts_fusion;
  if (Node* const next = at_ && !starts_over ? extend(*at_, form, arguments) : nullptr) {
    at_ = next;
  } else {
    end_run();
    places_.clear();
    first_ = at_ = extend(root_, form, arguments);
    if (!at_) return false;
    first_number_ = number;
    is_holding_ =
        may_hold && first_->leads_to_fused && first_->debt_seconds < tuning.credit_seconds;
    if (is_holding_) held_since_ = memory::now();
  }

  const bool is_held = is_holding_ && (at_->is_fused || at_->leads_to_fused);
  if (is_held) held_.push_back(command);
  if (is_held && at_->is_fused) longest_fused_ = at_;
  if (is_holding_ && !at_->leads_to_fused) release();
  if (at_->sequence->members().size() == Sequence::max_length) conclude();
  return is_held;
}

/// Launches that leave a GPU mostly idle can run side by side, unless one needs the other.
Fuser::Apart Fuser::seconds_apart(const Node& last) {
  const std::span members = last.sequence->members();
  std::array<const Form*, Sequence::max_length> forms{};
  for (const Node* node = &last; node->parent; node = node->parent)
    forms[node->sequence->members().size() - 1] = node->form.get();
  std::array<double, Sequence::max_length> ends{};
  Apart apart;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const schedule::Estimate& cost = forms[i]->cost.seconds();
    const std::optional<std::size_t> follows = members[i].follows;
    const double start = !forms[i]->is_narrow ? apart.seconds : follows ? ends[*follows] : 0;
    ends[i] = start + (cost.known() ? cost.at() : unmeasured_launch_seconds);
    apart = {std::max(apart.seconds, ends[i]), apart.is_measured && cost.known()};
  }
  return apart;
}

/// Hands the held launches on, and charges the run's first node with what holding them has cost.
void Fuser::release() {
  is_holding_ = false;
  if (held_.empty()) return;
  Batch batch{std::exchange(held_, {})};
  held_.reserve(Sequence::max_length);
  double loss = std::min(memory::now() - held_since_, max_charged_hold_seconds);
  Node* const node = std::exchange(longest_fused_, nullptr);
  if (node && node->fusion->state == Fusion::State::ready) {
    batch.fusion = node->fusion;
    const auto [apart, is_measured] = seconds_apart(*node);
    // Until both ways are known, fusing gets the benefit of the doubt.
    const schedule::Estimate& fused = node->fusion->cost.seconds();
    loss += (is_measured && fused.known() ? fused.at(-1) : 0) - apart;
    if (is_measured && !node->fusion->follows_plan) loss += balanced_run_seconds;
  }
  first_->debt_seconds = std::max(first_->debt_seconds + loss, 0.0);
  batches_.push_back(std::move(batch));
}

void Fuser::conclude() {
  release();
  Node& node = *std::exchange(at_, nullptr);
  if (!node.sequence->has_dependency() ||
      (node.fusion && node.fusion->state == Fusion::State::failed))
    return;
  const bool is_in_debt = first_->debt_seconds >= tuning.credit_seconds;
  if (!is_in_debt && (node.is_fused || !machine_.optional_builds.is_spent())) fruitless_ = 0;
  if (node.is_fused && !is_in_debt) return;

  const double seconds = seconds_apart(node).seconds;
  if (is_in_debt) first_->debt_seconds -= tuning.regret * seconds;
  // A build can hold launches up, so one that promises little has to be paid for from the regret.
  const double saved = node.form->cost.overhead_seconds(node.sequence->members().size() - 1,
                                                        node.sequence->bytes_used_again());
  node.seconds +=
      saved >= min_saved_part * seconds ? std::min(saved, seconds) : tuning.regret * seconds;
  if (++node.repeats < tuning.min_repeats || node.seconds < tuning.min_seconds || node.fusion ||
      building_ || !machine_.optional_builds.is_free())
    return;
  auto fusion = std::make_shared<Fusion>(*node.sequence);
  if (!machine_.optional_builds.start([fusion] { fusion->build(); })) return;
  node.fusion = std::move(fusion);
  building_ = &node;
}

void Fuser::adopt_build() {
  Node* node = std::exchange(building_, nullptr);
  node->is_fused = node->fusion->state == Fusion::State::ready;
  if (!node->is_fused) return;
  for (; node->parent != &root_; node = node->parent) node->parent->leads_to_fused = true;
  node->form->starts_fusion = true;
}

void Fuser::end_run_if_overdue() {
  if (holds() && memory::now() - held_since_ > tuning.max_hold_seconds) end_run();
}

Fuser::Batch Fuser::take_batch() {
  Batch batch = std::move(batches_.front());
  batches_.pop_front();
  return batch;
}

void Fuser::clear() {
  root_.children.clear();
  kernels_.clear();
  nodes_ = 0;
  at_ = first_ = building_ = nullptr;
}

}  // namespace tandem::runtime
