#pragma once
#include <functional>
#include <map>
#include <string>
#include <tandem/tandem.hpp>
#include <vector>

#include "cli/timing/jobs.hpp"

namespace bench {

/// An engine that keeps the kernels it builds, and so what it has learnt about them.
class Engine : public tandem::Engine {
 public:
  using tandem::Engine::Engine;

  /// Waits until every device has built it.
  const tandem::Kernel& kernel_for(const Job& job);

 private:
  std::map<std::string, tandem::Kernel> kernels_;
};

/// What was measured. Figures are seconds unless their name says otherwise.
struct Outcome {
  std::map<std::string, double> figures;
  std::string label;  ///< Who did what and why, and anything that went wrong.

  void note(const std::string& text) { label += (label.empty() ? "" : " | ") + text; }
};

/// One way to do a job, with everything built and allocated.
struct Contender {
  std::string name;
  /// Does the job once. The report is empty unless Tandem did it.
  std::function<tandem::Report()> call;
  /// Does it once more, untimed, and throws if the result is wrong.
  std::function<void()> call_and_check;
};

/// The median wall time of each contender, warm, as a figure under its name. They take turns, so
/// that drift in the machine touches all alike, and each is timed for about `seconds`. One that
/// throws or is wrong has no figure, and the label says why.
Outcome contest(const std::vector<Contender>& contenders, double seconds);

/// For a `call` that fills the job's own output.
Contender contender(std::string name, const Job& job, std::function<tandem::Report()> call);
Contender on_engine(std::string name, const Job& job, Engine& engine,
                    const tandem::RunOptions& options = {});

double seconds_of(const std::function<void()>& work);
double median(std::vector<double> values);
/// "97.0%+3.0%: " and the reason.
std::string shares(const tandem::Report& report);

}  // namespace bench
