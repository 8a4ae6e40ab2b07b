#pragma once
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/export.hpp"
#include "tandem/parameter.hpp"

namespace tandem {

namespace runtime {
class KernelState;
class ProgramState;
}  // namespace runtime

/// One kernel, for the engine that compiled it. Copies are cheap, and safe to use from any thread.
class TANDEM_API Kernel {
 public:
  // Declared so that a move copies too, and no Kernel is ever empty.
  Kernel(const Kernel&) = default;
  Kernel& operator=(const Kernel&) = default;

  [[nodiscard]] const std::string& name() const;
  /// As the first device to build it sees them.
  [[nodiscard]] const std::vector<Parameter>& parameters() const;
  /// Wakes every device and waits for its build. Runs need not: devices join them when ready.
  void wait_until_built() const;

  friend bool operator==(const Kernel&, const Kernel&) = default;

 private:
  friend class Engine;
  friend class Program;
  explicit Kernel(std::shared_ptr<runtime::KernelState> state);

  std::shared_ptr<runtime::KernelState> state_;
};

/// A source, built once for all its kernels.
class TANDEM_API Program {
 public:
  // As for Kernel.
  Program(const Program&) = default;
  Program& operator=(const Program&) = default;

  [[nodiscard]] std::vector<std::string> kernel_names() const;
  /// Throws ArgumentError, listing the kernels, if there is none of this name.
  [[nodiscard]] Kernel kernel(std::string_view name) const;

 private:
  friend class Engine;
  explicit Program(std::shared_ptr<runtime::ProgramState> state);

  std::shared_ptr<runtime::ProgramState> state_;
};

}  // namespace tandem
