#pragma once
#include <gmock/gmock.h>

#include <string>

#include "cli/input.hpp"

namespace tandem::cli {

/// Matches a callable that throws an ArgumentError which mentions `words`.
inline auto Refuses(const std::string& words) {
  return testing::ThrowsMessage<ArgumentError>(testing::HasSubstr(words));
}

}  // namespace tandem::cli
