#include "studies/study.hpp"

#include <fmt/format.h>

#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "studies/machine.hpp"

namespace bench {

void serve_studies(bool small) {
  Machine machine(small);
  Studies studies;
  add_process_studies(studies, machine);
  add_array_studies(studies, machine);
  add_balance_studies(studies, machine);
  for (const auto& [name, study] : studies) fmt::print("{} ", name);
  fmt::print("\n");

  const std::map by_name(studies.begin(), studies.end());
  for (std::string name; std::cin >> name;) {
    const Outcome outcome = by_name.at(name)();
    fmt::print("{}\n",
               nlohmann::json{{"figures", outcome.figures}, {"note", outcome.label}}.dump());
  }
}

}  // namespace bench
