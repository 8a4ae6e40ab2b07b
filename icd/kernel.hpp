#pragma once
#include "icd/program.hpp"
#include "program/kernel_state.hpp"

namespace tandem::icd {

/// As OpenCL says, only one thread at a time may set a kernel's arguments.
struct Kernel : Object<Kernel, _cl_kernel, CL_INVALID_KERNEL> {
  struct Slot {
    /// For a memory object it is empty, and `memory` is set.
    std::optional<Argument> value;
    std::weak_ptr<const Memory> memory;
    Direction direction = Direction::inout;
    bool is_protected = false;  ///< Nothing may be copied back to it, whatever `direction` says.
  };

  Kernel(Program& of, std::shared_ptr<runtime::KernelState> with_state);
  ~Kernel();

  /// Of the kernel and of the arguments that are set.
  [[nodiscard]] std::uint64_t local_bytes() const;

  const Ref<Program> program;
  const Ref<Context>& context = program->context;
  const std::shared_ptr<runtime::KernelState> state;
  /// That of the best member that has the kernel. Its limits are the kernel's.
  std::shared_ptr<runtime::Build> build;
  const runtime::BuiltKernel* built = nullptr;
  std::shared_ptr<const RunOptions> options;
  std::vector<Slot> slots;
};

}  // namespace tandem::icd
