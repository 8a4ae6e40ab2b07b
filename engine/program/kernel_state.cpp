#include "program/kernel_state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

namespace tandem::runtime {

KernelState::KernelState(ProgramState& program, std::string name, std::vector<Parameter> parameters)
    : program_(program), name_(std::move(name)), parameters_(std::move(parameters)) {}

std::shared_ptr<const std::vector<Signature>> KernelState::signatures() {
  const std::uint64_t version = program_.version();
  const std::lock_guard lock(mutex_);
  if (version <= signatures_version_) return signatures_;

  std::vector<Signature> found;
  bool all_seen = true;
  std::shared_ptr<Build> fastest;
  double fastest_guess = 0;
  for (std::size_t d = 0; d < program_.machine().devices.size(); ++d) {
    const auto [stage, build] = program_.status(d);
    all_seen = all_seen && (build || stage == BuildStatus::Stage::refused);
    const BuiltKernel* const kernel = build ? build->find(name_) : nullptr;
    if (!kernel) continue;
    if (const double guess = program_.machine().hardware[d].speed_guess; guess > fastest_guess)
      std::tie(fastest, fastest_guess) = std::pair(build, guess);
    const auto like = std::find_if(found.begin(), found.end(),
                                   [&](const Signature& known) { return known.matches(*kernel); });
    if (like != found.end()) {
      like->widen(*kernel);
    } else {
      found.emplace_back(*kernel);
    }
  }
  // A device that has yet to build may be needed, and must not turn out to index differently.
  for (Signature& signature : found) {
    if (!all_seen && (signature.facts.varies_by_device || program_.options_vary()))
      signature.indexing_may_differ = true;
  }
  // A lenient engine stands in for the best device's driver, so that device's form is the kernel.
  std::stable_partition(found.begin(), found.end(), [&](const Signature& s) {
    return program_.machine().options.lenient ? s.matches(*fastest->find(name_)) : s.rewritten;
  });
  signatures_version_ = version;
  return signatures_ = std::make_shared<const std::vector<Signature>>(std::move(found));
}

ProfileEntry& KernelState::profile_entry(std::uint64_t form, bool with_host) {
  const Machine& machine = program_.machine();
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = profile_entry_.try_emplace(
      form, std::span(machine.hardware).first(machine.devices.size() + with_host));
  if (is_new && machine.cache) {
    if (const auto text = machine.cache->load(profile_key(form))) entry->second.profile.load(*text);
  }
  return entry->second;
}

// NOLINTNEXTLINE(bugprone-exception-escape): only if the host has no memory for a profile's text.
KernelState::~KernelState() { save_profiles(); }

void KernelState::save_profiles() {
  const auto& cache = program_.machine().cache;
  if (!cache) return;
  std::vector<std::pair<std::uint64_t, ProfileEntry*>> entries;
  {
    const std::lock_guard lock(mutex_);
    for (auto& [form, entry] : profile_entry_) entries.emplace_back(form, &entry);
  }
  for (const auto& [form, entry] : entries) {
    std::unique_lock lock(entry->mutex);
    if (!std::exchange(entry->unsaved, false)) continue;
    const std::string text = entry->profile.save();
    lock.unlock();
    cache->store(profile_key(form), text);
  }
}

std::string KernelState::profile_key(std::uint64_t form) const {
  std::string key = fmt::format("profile\n{}\n{}\n", name_, form);
  for (const schedule::Hardware& device : program_.machine().hardware) key += device.key + "\n";
  return key + program_.key();
}

}  // namespace tandem::runtime
