#pragma once
#include <stdexcept>
#include <utility>

#include "analysis/analysis.hpp"
#include "platform/opencl.hpp"

namespace tandem::analysis {

/// The first of the kernel's entries that can run the piece, with its hidden arguments set, and the
/// global offset to launch it at.
inline std::pair<cl::Kernel, PieceIds::Vector> bind_piece(const cl::Program& program,
                                                          const KernelFacts& facts,
                                                          const PieceIds& ids) {
  for (const Entry& entry : facts.entries) {
    const auto offset = entry.offset_for(ids);
    if (!offset) continue;
    cl::Kernel kernel(program, entry.name.c_str());
    auto next = static_cast<cl_uint>(facts.parameters.size());
    for (const Hidden& hidden : entry.hidden) {
      const std::uint64_t value = hidden.value(ids, *offset);
      kernel.setArg(next++, hidden.bytes, &value);  // The low bytes come first.
    }
    return {kernel, *offset};
  }
  throw std::logic_error("no entry runs the piece");
}

}  // namespace tandem::analysis
