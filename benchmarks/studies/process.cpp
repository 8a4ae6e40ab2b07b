// Figures that describe a whole process. Each is valid only if it is the process's only study.
#include <optional>

#include "resident_memory.hpp"
#include "studies/machine.hpp"
#include "studies/study.hpp"

namespace bench {

void add_process_studies(Studies& studies, Machine& machine) {
  studies.emplace_back("process/start", [&machine] {
    const Job job = machine.jobs.haversine(10'000);
    std::optional<Engine> engine;
    std::optional<tandem::Kernel> kernel;
    job.spoil_output();
    const double seconds = seconds_of([&] {
      kernel = engine.emplace().compile(job.source, job.kernel);
      engine->run_list(*kernel, {}, job.grid, job.arguments);
    });
    job.check_output();
    kernel->wait_until_built();  // Fills the cache for the next process.
    return Outcome{{{"first_result", seconds}}};
  });

  studies.emplace_back("process/memory", [&machine] {
    const Job job = machine.jobs.haversine(machine.items(1 << 28));
    const double arrays = machine.jobs.bytes() / 1048576.0;
    Engine engine;
    const Contender all = on_engine("cpp", job, engine);
    const double drivers = resident_mib("VmRSS:") - arrays;
    for (int run = 0; run < 5; ++run) all.call();
    all.call_and_check();
    return Outcome{{{"arrays_mib", arrays},
                    {"before_first_run_mib", drivers},
                    {"beyond_arrays_mib", resident_mib("VmHWM:") - arrays}}};
  });
}

}  // namespace bench
