#include "icd/records.hpp"

#include <thread>

#include "icd/object.hpp"
#include "icd/settings.hpp"
#include "platform/fork.hpp"
#include "platform/process.hpp"
#include "platform/system.hpp"
#include "platform/text.hpp"
#include "queue/command_queue.hpp"

namespace tandem::icd {
namespace {

constexpr std::chrono::milliseconds profile_interval(2000);
constexpr std::chrono::milliseconds report_interval(100);
constexpr std::chrono::seconds longest_wait_at_exit(5);

}  // namespace

Records::Records(runtime::EngineState& engine)
    : engine_(engine), tally_(engine.machine().descriptions) {
  if (const std::string folder = platform::environment(reports_variable).value_or("");
      !folder.empty()) {
    report_file_ =
        platform::from_utf8(folder) / (std::to_string(platform::process_id()) + report_extension);
    engine.queue().observe([this](const Report& report) { tally_.add(report); });
  }
  platform::call_before_exit([this](bool other_threads_run) { before_exit(other_threads_run); });
}

void Records::add(const std::shared_ptr<runtime::ProgramState>& program) {
  std::call_once(timer_started_, [this] {
    std::thread([this] {
      while (true) {
        std::this_thread::sleep_for(report_file_.empty() ? profile_interval : report_interval);
        if (const std::lock_guard lock(saving_); !exiting_) write();
      }
    }).detach();
  });
  // The compiler that has just run may have registered destructors, which have to come after it.
  platform::call_before_exit([this](bool other_threads_run) { before_exit(other_threads_run); });
  const std::lock_guard lock(mutex_);
  std::erase_if(programs_, [&](const auto& known) {
    return known.expired() || !(known.owner_before(program) || program.owner_before(known));
  });
  programs_.push_back(program);
}

std::vector<std::shared_ptr<runtime::ProgramState>> Records::live_programs() {
  std::vector<std::shared_ptr<runtime::ProgramState>> live;
  const std::lock_guard lock(mutex_);
  for (const auto& known : programs_) {
    if (auto program = known.lock()) live.push_back(std::move(program));
  }
  return live;
}

bool Records::is_building() {
  for (const auto& program : live_programs()) {
    for (std::size_t d = 0; d < engine_.machine().devices.size(); ++d) {
      if (program->status(d).stage == runtime::BuildStatus::Stage::building) return true;
    }
  }
  return false;
}

void Records::save() {
  if (platform::is_forked_child()) return;
  // Whoever has the lock is saving already, or was ended by the exit of a Windows process.
  if (const std::unique_lock lock(saving_, std::try_to_lock); lock) write();
}

void Records::write() {
  for (const auto& program : live_programs()) program->save_profiles();
  if (report_file_.empty()) return;
  try {
    if (const std::optional<std::string> text = tally_.take_news())
      platform::write_whole_file(report_file_, {*text}, platform::FileRole::cache_entry);
  } catch (const Error&) {
    // The folder is gone once `tandem exec` has ended, and a child may outlive that.
  }
}

void Records::before_exit(bool other_threads_run) {
  if (platform::is_forked_child()) return;
  if (!other_threads_run) return save();
  // A driver that is still running a kernel or its compiler tends to crash an exiting process. But
  // a program that is interrupted should not have to wait for all that it has enqueued.
  static const auto deadline = std::chrono::steady_clock::now() + longest_wait_at_exit;
  runtime::CommandQueue& commands = engine_.queue();
  runtime::Machine& machine = engine_.machine();
  machine.is_closing = true;
  const auto is_busy = [&] {
    return !commands.poll_first(commands.count()) ||
           std::ranges::any_of(machine.devices,
                               [](const auto& one) { return one.in_shadow_run.load(); });
  };
  while (is_busy() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  try {
    if (commands.poll_first(commands.count())) commands.finish();
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  machine.optional_builds.close();
  for (const auto& program : live_programs()) {
    for (std::size_t d = 0; d < machine.devices.size(); ++d) program->wait(d);
  }
  const std::lock_guard lock(saving_);
  exiting_ = true;
  write();
}

}  // namespace tandem::icd
