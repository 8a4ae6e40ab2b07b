#pragma once
// The catalogue of causes and remedies. The findings here are problems, and have no subject yet.
#include <optional>

#include "platform/doctor/diagnosis.hpp"

namespace tandem::platform::doctor {

/// What is wrong with a driver or its registration, whether or not a GPU needs it.
[[nodiscard]] std::optional<Finding> fault_of_driver(const Machine& machine,
                                                     const CheckedDriver& checked);

/// Whether the operating system keeps every driver from a GPU.
[[nodiscard]] bool is_out_of_reach(const Examination& examination, const Gpu& gpu);

/// The first obstacle between a GPU and OpenCL, from the hardware upwards.
[[nodiscard]] Finding cause_of_missing(const Examination& examination, const Gpu& gpu);

/// For a machine with a `loader_error`.
[[nodiscard]] Finding cause_without_loader(const Machine& machine);

/// For WSL, which hides the GPUs' makers, when OpenCL shows no GPU.
[[nodiscard]] Finding cause_under_wsl(const Machine& machine);

/// How to install a vendor's OpenCL driver on this system; for `other`, one for the CPU.
[[nodiscard]] std::string how_to_install(const Machine& machine, Vendor vendor);

/// How to make the loader, and so other programs, find an unregistered driver.
[[nodiscard]] std::string how_to_register(const Machine& machine, const Driver& driver);

}  // namespace tandem::platform::doctor
