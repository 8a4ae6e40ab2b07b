#include "queue/error_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace tandem::runtime {

std::shared_ptr<graph::Failure> ErrorLog::cause_for(const Task& task) const {
  std::shared_ptr<graph::Failure> cause;
  if (spoilt_.empty()) return cause;
  task.for_each_access([&](const TaskAccess& access) {
    if (!cause && access.reads) cause = spoilt_.find(access.addresses, task.command->number);
  });
  return cause;
}

void ErrorLog::note_success(const Task& task) {
  if (spoilt_.empty()) return;
  task.for_each_access([&](const TaskAccess& access) {
    if (access.fills) spoilt_.remove(access.addresses);
  });
}

void ErrorLog::note_failure(const Task& task, std::exception_ptr error,
                            std::shared_ptr<graph::Failure> cause) {
  Command& command = *task.command;
  if (!command.error) {
    if (!cause)
      cause = unseen_.emplace_back(std::make_shared<graph::Failure>(graph::Failure{error}));
    command.error = std::move(error);
    command.failure = std::move(cause);
    if (task.request().promise) readers_.push_back({command.failure, task.request().future});
  }
  task.for_each_access([&](const TaskAccess& access) {
    if (access.writes && access.memory)
      spoilt_.add(command.failure, access.addresses, access.memory->array);
  });
}

void ErrorLog::note_seen(graph::Failure& failure, std::uint64_t next_command) {
  failure.seen_before = std::min(failure.seen_before, next_command);
}

std::vector<std::shared_ptr<const void>> ErrorLog::review(std::uint64_t next_command,
                                                          bool pending) {
  std::erase_if(readers_, [&](const Reader& reader) {
    if (reader.future.expired()) note_seen(*reader.failure, next_command);
    return reader.failure->seen();
  });
  std::erase_if(unseen_, [](const auto& failure) { return failure->seen(); });
  if (pending) return {};
  return spoilt_.forget_seen();
}

std::shared_ptr<graph::Failure> ErrorLog::first_unseen() const {
  const auto found = std::ranges::find_if(unseen_, [](const auto& one) { return !one->seen(); });
  return found == unseen_.end() ? nullptr : *found;
}

std::shared_ptr<graph::Failure> ErrorLog::add(std::exception_ptr error) {
  return unseen_.emplace_back(std::make_shared<graph::Failure>(graph::Failure{std::move(error)}));
}

std::exception_ptr lacks_input(const Command& command, const graph::Failure& cause) {
  if (command.kind == Command::Kind::view) return cause.error;
  std::string reason = "It threw something that is not a std::exception.";
  try {
    std::rethrow_exception(cause.error);
  } catch (const std::exception& error) {
    reason = error.what();
  } catch (...) {
  }
  return std::make_exception_ptr(Cancelled(
      fmt::format("{} did not run, because an earlier launch failed to produce its input. Deal "
                  "with that launch's error first: {}",
                  command.name(), reason)));
}

}  // namespace tandem::runtime
