#include "queue/host_work.hpp"

#include <fmt/format.h>

#include "execute/execute.hpp"
#include "execute/verify.hpp"
#include "launch/chain.hpp"
#include "plan/candidates.hpp"

namespace tandem::runtime {

std::shared_ptr<Launch> chain_launches(std::span<Task* const> tasks) {
  if (tasks.size() < 2) return nullptr;
  std::vector<std::shared_ptr<const Launch>> launches;
  for (const Task* task : tasks) launches.push_back(task->request().launch);
  try {
    std::shared_ptr<Launch> chain = chain_of(launches);
    if (chain) (void)Candidates(*chain);
    return chain;
  } catch (const std::exception&) {
    return nullptr;  // One by one, only the launch at fault fails.
  }
}

Report report_of_a_part(Report report, const Launch& chain, const Task& task) {
  const bool is_first = task.request().launch == chain.chain.front();
  report.kernel = task.request().kernel->name();
  report.reason += fmt::format(" It ran piece by piece in the chain {}{}.", chain.kernel->name(),
                               is_first ? "" : ", whose first launch reports the transfers");
  for (DeviceReport& device : report.devices) {
    if (!is_first) device.bytes_in = device.bytes_out = 0;
  }
  return report;
}

Measurement run_under_balancer(const Task& task, const std::shared_ptr<Launch>& chain,
                               schedule::Repeats repeats) {
  const Command::Request& request = task.request();
  const double start = memory::now();
  const bool is_part = task.step && request.plan->steps.size() > 1;
  std::shared_ptr<Launch> launch = chain ? chain : request.launch;
  if (!launch || is_part) {
    Grid grid = request.grid;
    if (is_part) {
      const unsigned cut = request.plan->shape.cut;
      grid = grid.only({cut, task.step->box.begin[cut], task.step->box.end[cut]});
    }
    const std::span arguments = request.arguments();
    std::vector<Argument> copies(arguments.begin(), arguments.end());
    launch = request.routine
                 ? Launch::prepare(request.kernel, *request.routine, request.options, grid,
                                   std::move(copies))
                 : Launch::prepare(request.kernel, request.options, grid, std::move(copies));
  }
  if (launch->options.verify) verify_declarations(*launch);
  Measurement measurement = execute_launch(
      launch, start,
      {.repeats = repeats, .wants_assignment = request.history && !task.step && !chain});
  measurement.report.seconds = memory::now() - start;
  return measurement;
}

Report copy_on_host(const Machine& machine, const Task& task) {
  const Memory& from = task.copied(0);
  const Memory& to = task.copied(1);
  const memory::CopyPattern* const pattern = task.request().pattern.get();
  const memory::ByteSet read(pattern ? memory::Bytes{0, from.bytes} : task.band);
  const memory::ByteSet bytes(pattern ? memory::Bytes{0, to.bytes} : task.band);
  const memory::ArrayPart source(from.array.get(), memory::first_byte(from));
  const memory::ArrayPart target(to.array.get(), memory::first_byte(to));
  Report report{.start_seconds = memory::now()};
  memory::Traffic traffic(machine.descriptions);
  if (source) source.fetch(read, &traffic);
  if (target && pattern && !pattern->fills_target()) target.fetch(bytes, &traffic);
  if (target) target.discard(bytes);  // Or an eviction could write the old values over the new.
  if (pattern) {
    memory::copy_pattern(machine.host->team(), *pattern, memory::first_byte(from),
                         memory::first_byte(to));
  } else {
    machine.host->team().copy({memory::first_byte(to) + task.band.begin,
                               memory::first_byte(from) + task.band.begin, task.band.size()});
  }
  if (source) source.whole().note_copy(/*reads=*/true);
  if (target) {
    target.written_on_host(bytes);
    target.whole().note_copy(/*reads=*/false);
  }
  for (const Device& device : machine.descriptions)
    report.devices.push_back({.bytes_out = traffic.of(device)->out});
  report.seconds = memory::now() - report.start_seconds;
  return report;
}

}  // namespace tandem::runtime
