#pragma once
// For code that shares one launch between several engines, as Tandem::mpi does.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "tandem/argument.hpp"
#include "tandem/export.hpp"
#include "tandem/grid.hpp"

namespace tandem {

namespace runtime {
struct Launch;
}

/// How a launch can be cut into units, and what each run of units touches. Made by
/// `Engine::outline`. It borrows the launch's ranges, and reads none of them.
class TANDEM_API Outline {
 public:
  /// One stretch of memory. Arguments that overlap share one; an empty array has none.
  struct Operand {
    enum class Role { input, output, update, reduced, appended };

    struct Use {
      std::size_t position = 0;  ///< Among the arguments.
      std::uint64_t base = 0;    ///< Where the argument starts, in bytes.
      std::size_t element_bytes = 1;
    };

    Role role = Role::input;
    /// Units touch only what `touched` says, and write disjoint parts.
    bool sliced = false;
    std::uint64_t bytes = 0;
    Scalar scalar = Scalar::none;  ///< In which a reduced array is combined.
    std::vector<Use> uses;
    std::size_t store_unit = 1;  ///< No store covers only a part of so many aligned bytes.
  };

  /// Why it cannot be cut, as a sentence; empty if it can.
  [[nodiscard]] const std::string& whole_because() const;
  /// Names a declaration that was ignored because the source contradicts it, and says what to do;
  /// empty if there is none.
  [[nodiscard]] std::string declaration_advice() const;
  /// The kernel may call `printf`, so no unit should run twice.
  [[nodiscard]] bool prints() const;
  /// Zero for an empty grid.
  [[nodiscard]] std::uint64_t units() const;
  [[nodiscard]] const std::vector<Operand>& operands() const { return operands_; }
  /// As checked: each list names its counter by position.
  [[nodiscard]] const std::vector<Argument>& arguments() const;

  [[nodiscard]] Piece box(std::uint64_t first_unit, std::uint64_t end_unit) const;
  /// The grid with which any engine runs these units, in the same work-groups as any other.
  [[nodiscard]] Grid part(std::uint64_t first_unit, std::uint64_t end_unit) const;
  /// What they touch, in bytes from the operand's start, in order.
  [[nodiscard]] std::vector<Elements> touched(std::size_t operand, std::uint64_t first_unit,
                                              std::uint64_t end_unit) const;

 private:
  friend class Engine;
  Outline(std::shared_ptr<const runtime::Launch> launch, const Grid& grid);

  std::shared_ptr<const runtime::Launch> launch_;
  Grid grid_;
  std::vector<Operand> operands_;
};

}  // namespace tandem
