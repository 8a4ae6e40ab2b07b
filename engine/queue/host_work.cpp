#include "queue/host_work.hpp"

#include "execute/execute.hpp"
#include "execute/verify.hpp"

namespace tandem::runtime {

Measurement run_balanced(const Task& task, double repeated_seconds) {
  const Command::Request& request = task.request();
  const double start = memory::now();
  const bool is_part = task.step && request.plan->steps.size() > 1;
  std::shared_ptr<Launch> launch = request.launch;
  if (!launch || is_part) {
    Grid grid = request.grid;
    if (is_part) {
      const unsigned cut = request.plan->shape.cut;
      grid = grid.only({cut, task.step->box.begin[cut], task.step->box.end[cut]});
    }
    const std::span arguments = request.arguments();
    launch = Launch::prepare(request.kernel, request.options, grid,
                             {arguments.begin(), arguments.end()});
  }
  if (launch->options.verify) verify_declarations(*launch);
  Measurement measurement = execute_launch(
      launch, start,
      {.repeated_seconds = repeated_seconds, .wants_assignment = request.history && !task.step});
  measurement.report.seconds = memory::now() - start;
  return measurement;
}

Report copy_on_host(const Machine& machine, const Task& task) {
  const Memory& from = task.copied(0);
  const Memory& to = task.copied(1);
  const memory::ByteSet bytes(task.band);
  const memory::ArrayPart source(from.array.get(), memory::first_byte(from));
  const memory::ArrayPart target(to.array.get(), memory::first_byte(to));
  Report report{.start_seconds = memory::now()};
  memory::Traffic traffic(machine.descriptions);
  if (source) source.fetch(bytes, &traffic);
  if (target) target.discard(bytes);  // Or an eviction could write the old values over the new.
  machine.host->team().copy({memory::first_byte(to) + task.band.begin,
                             memory::first_byte(from) + task.band.begin, task.band.size()});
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
