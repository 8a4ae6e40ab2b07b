#pragma once
#include <stdexcept>

#include "tandem/export.hpp"

namespace tandem {

/// Base of everything that Tandem throws. Messages name the cause and the remedy.
class TANDEM_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The caller's mistake, found before any of the caller's memory changed.
class TANDEM_API ArgumentError : public Error {
 public:
  using Error::Error;
};

/// No device could build the source. The message holds each compiler's log.
class TANDEM_API BuildError : public Error {
 public:
  using Error::Error;
};

/// There is no device, or every device failed. The message says which outputs are incomplete.
class TANDEM_API DeviceError : public Error {
 public:
  using Error::Error;
};

/// `RunOptions::verify` found a declaration that the kernel does not keep.
class TANDEM_API VerifyError : public Error {
 public:
  using Error::Error;
};

/// `RunOptions::stop` ended the run. Outputs are incomplete.
class TANDEM_API Cancelled : public Error {
 public:
  using Error::Error;
};

}  // namespace tandem
