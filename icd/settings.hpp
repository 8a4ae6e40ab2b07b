#pragma once
// The variables through which `tandem exec` tells the driver its options.

namespace tandem::icd {

/// "ID=WEIGHT,ID=WEIGHT", by the ids that `tandem devices` lists. Other devices get no weight.
inline constexpr const char* split_variable = "TANDEM_SPLIT";
/// "1" stands for `in_place = false`.
inline constexpr const char* copy_variable = "TANDEM_COPY";
/// Where each process keeps a report of its own.
inline constexpr const char* reports_variable = "TANDEM_REPORT_FOLDER";
inline constexpr const char* report_extension = ".report";

}  // namespace tandem::icd
