#include "tandem/kernel.hpp"

#include <utility>

#include "platform/fork.hpp"
#include "program/kernel_state.hpp"

namespace tandem {

Kernel::Kernel(std::shared_ptr<runtime::KernelState> state)
    : state_(platform::leaked_after_fork(std::move(state))) {}

const std::string& Kernel::name() const { return state_->name(); }

const std::vector<Parameter>& Kernel::parameters() const {
  platform::refuse_forked_child();
  return state_->parameters();
}

void Kernel::wait_until_built() const {
  platform::refuse_forked_child();
  state_->program().build_everywhere();
}

Program::Program(std::shared_ptr<runtime::ProgramState> state)
    : state_(platform::leaked_after_fork(std::move(state))) {}

std::vector<std::string> Program::kernel_names() const {
  platform::refuse_forked_child();
  return state_->kernel_names();
}

Kernel Program::kernel(std::string_view name) const {
  platform::refuse_forked_child();
  return Kernel(state_->kernel(name));
}

}  // namespace tandem
