#pragma once
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "algorithms/arrays.hpp"
#include "algorithms/tuning.hpp"
#include "tandem/routine.hpp"
#include "tandem/untyped.hpp"

namespace tandem::algorithms {

/// How a pass's own function may be run.
struct Manner {
  bool divisible = true;
  bool waits = false;  ///< It reads results back from the device.
};

/// For a query of that length. It is a power of two.
[[nodiscard]] std::uint64_t usual_block_items(std::uint64_t size);

/// Launches that read one query, a block of elements at a time. The size of a block depends on the
/// query's length alone, and devices take whole blocks, so no result depends on the split.
class Pass {
  struct Shared;

 public:
  /// The blocks that one device has been given.
  class Blocks {
   public:
    Blocks(const Shared& shared, DevicePiece& on_piece, std::size_t first_input);

    /// Enqueues a kernel whose parameters are `own`, then BLOCK_PARAMETERS. One that keeps nothing
    /// for each block may have them cut finer, to `group_elements`.
    void enqueue(std::string_view kernel, std::vector<DevicePiece::Argument> own,
                 std::uint64_t group_elements = 0) const;
    /// Enqueues so many groups of a kernel whose parameters are `own`, then PIPELINE_PARAMETERS.
    void enqueue_groups(std::string_view kernel, std::uint64_t groups,
                        std::vector<DevicePiece::Argument> own) const;

    DevicePiece& piece;
    const Tuning& tuning;
    const std::uint64_t first;
    const std::uint64_t count;

   private:
    const Shared& shared_;
    const std::size_t first_input_;
  };

  /// Checks the query's conversions, and builds the kernels in `files`, which are constants. Throws
  /// ArgumentError or BuildError. Kernels that take BLOCK_PARAMETERS need a block of whole tiles, a
  /// power of two that is at most the usual size. Others may be given any.
  Pass(Engine& engine, const RunOptions& options, const untyped::Query& given, const Operator* op,
       std::initializer_list<std::string_view> files,
       std::optional<std::uint64_t> own_block_items = {});

  [[nodiscard]] std::uint64_t block_items() const;
  [[nodiscard]] std::uint64_t blocks() const;

  /// Runs a kernel whose parameters are `own` arrays and values, then BLOCK_PARAMETERS. It must
  /// write all of each `out` array's reach.
  Report run(const RunOptions& options, const std::string& kernel, std::vector<Argument> own) const;
  /// `work` finds `arrays` at their positions. It may outlive this call, on a device left behind.
  Report run(const RunOptions& options, std::string name, std::vector<Argument> arrays,
             std::function<void(const Blocks&)> work, Manner manner = {}) const;

 private:
  Engine& engine_;
  std::shared_ptr<const Shared> shared_;
  std::vector<Memory> inputs_;  ///< The query's loads, then the tables.
  std::vector<Memory> tables_;
  std::optional<Program> program_;
};

/// Whether storing each element at its position could change another before it is read.
[[nodiscard]] bool overwrites(const Memory& output, const untyped::Query& query);

/// Checks that `output` can take one value for each element of `query`, and returns the query in
/// the output's type. Throws ArgumentError, naming `algorithm`.
[[nodiscard]] untyped::Query fitted_to(const untyped::Query& query, const Memory& output,
                                       std::string_view algorithm);

/// For one of several launches, which reports its progress as a part of the whole.
[[nodiscard]] RunOptions stage_of(const RunOptions& options, double from, double to);
/// Adds the cost and the timeline of another launch, earlier or later, to the `main` one's report.
[[nodiscard]] Report after(const Report& other, Report main);

}  // namespace tandem::algorithms
