#include "bindings/c/boundary.hpp"

#include <fmt/format.h>

#include <new>

namespace tandem::c {
namespace {

// Not a string: keeping a message must not fail, and MinGW runs a thread_local's destructor after
// it has freed its storage.
thread_local char last_error[32 * 1024];

tandem_status keep(tandem_status status, std::string_view message) noexcept {
  last_error[message.copy(last_error, sizeof last_error - 1)] = '\0';
  return status;
}

}  // namespace

tandem_status current_failure() noexcept {
  try {
    throw;
  } catch (const ArgumentError& error) {
    return keep(TANDEM_ARGUMENT_ERROR, error.what());
  } catch (const BuildError& error) {
    return keep(TANDEM_BUILD_ERROR, error.what());
  } catch (const DeviceError& error) {
    return keep(TANDEM_DEVICE_ERROR, error.what());
  } catch (const VerifyError& error) {
    return keep(TANDEM_VERIFY_ERROR, error.what());
  } catch (const Cancelled& error) {
    return keep(TANDEM_CANCELLED, error.what());
  } catch (const std::bad_alloc&) {
    return keep(TANDEM_OUT_OF_MEMORY, "The host is out of memory. Free some, or work in parts.");
  } catch (const std::exception& error) {
    return keep(TANDEM_OTHER_ERROR, error.what());
  } catch (...) {
    return keep(TANDEM_OTHER_ERROR, "A callback threw an exception. Catch it in the callback.");
  }
}

void refuse_null(std::string_view name) {
  throw ArgumentError(fmt::format("'{}' is a null pointer. Pass a valid one.", name));
}

void refuse_enumerator(std::string_view type, int value) {
  throw ArgumentError(
      fmt::format("{} is not a {}. Check that the struct was initialised.", value, type));
}

char* export_text(const std::string& text) {
  char* const copy = new char[text.size() + 1];
  std::memcpy(copy, text.c_str(), text.size() + 1);
  return copy;
}

}  // namespace tandem::c

// NOLINTNEXTLINE(readability-non-const-parameter): it is freed.
void tandem_text_free(char* text) { delete[] text; }

const char* tandem_last_error() { return tandem::c::last_error; }
