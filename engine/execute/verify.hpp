#pragma once
#include "launch/launch.hpp"

namespace tandem::runtime {

/// Tests a launch's declarations on copies of its data, and throws VerifyError if one is false.
/// Each device runs a part of the grid with no declarations, and again as the declarations would
/// have it. Both runs hold whole arrays, so a false declaration cannot reach out of bounds.
void verify_declarations(const Launch& launch);

}  // namespace tandem::runtime
