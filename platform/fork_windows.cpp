// Windows has no fork.
#include "platform/fork.hpp"

namespace tandem::platform {

void watch_for_fork() {}

bool is_forked_child() { return false; }

void refuse_forked_child() {}

}  // namespace tandem::platform
