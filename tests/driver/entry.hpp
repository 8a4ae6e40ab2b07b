#pragma once
// The entries of the loader's dispatch table are made as in Tandem's own driver.
#include <string>

#include "icd/entry.hpp"

namespace emulated {

using tandem::icd::entry;
using tandem::icd::Failure;
using tandem::icd::Info;
using tandem::icd::info;
using tandem::icd::require;
using tandem::icd::require_success;
using tandem::icd::status_of;

[[nodiscard]] const cl_icd_dispatch& dispatch_table();
void add_device_entries(cl_icd_dispatch& table);
void add_memory_entries(cl_icd_dispatch& table);
void add_program_entries(cl_icd_dispatch& table);
void add_queue_entries(cl_icd_dispatch& table);
void add_transfer_entries(cl_icd_dispatch& table);
void add_launch_entries(cl_icd_dispatch& table);

/// Says what went wrong with the driver itself, and aborts.
[[noreturn]] void die(const std::string& message);

}  // namespace emulated
