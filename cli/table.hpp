#pragma once
#include <string>
#include <vector>

namespace tandem::cli {

using Row = std::vector<std::string>;

/// Prints rows of equal length to stdout, in aligned columns.
void print_table(const std::vector<Row>& rows);

}  // namespace tandem::cli
