#pragma once
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <vector>

#include "execute/kernel_call.hpp"
#include "tandem/routine.hpp"

namespace tandem::runtime {

/// A routine has reported that its device failed.
struct RoutineFault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What a Routine's function is given. It owns the piece's scratch memory.
class RoutinePiece final : public DevicePiece {
 public:
  struct Setting {
    const Routine& routine;
    Build& build;
    std::size_t device;
    const Piece& piece;
    std::span<const DevicePointer> arrays;  ///< By argument. They must last until `call` returns.
    memory::Gate& gate;
    memory::Traffic* traffic;
    /// Called before the first command is enqueued.
    std::function<void()> on_start;
    KernelCall::Route route = KernelCall::Route::with_event;
  };

  explicit RoutinePiece(Setting setting) : setting_(std::move(setting)) {}

  /// Calls the function, with `DeviceContext::launching` held, and returns the commands to wait
  /// for. If it throws, they have ended.
  [[nodiscard]] std::vector<cl::Event> call();
  /// The same for a chain, whose kernels stand in for the function.
  [[nodiscard]] std::vector<cl::Event> call(const Launch& chain,
                                            std::span<Placement* const> placements);
  [[nodiscard]] bool cold() const { return cold_; }
  /// For a caller that outlives this object, and must keep the memory until the commands end.
  [[nodiscard]] std::span<const std::shared_ptr<const memory::Allocation>> scratch_in_use() const {
    return scratch_;
  }

  [[nodiscard]] const Piece& piece() const override { return setting_.piece; }
  [[nodiscard]] std::size_t device() const override { return setting_.device; }
  [[nodiscard]] cl_command_queue queue() const override;
  [[nodiscard]] DevicePointer array(std::size_t position) const override;
  [[nodiscard]] DevicePointer scratch(std::size_t bytes) override;
  void enqueue(std::string_view kernel, const Grid& grid,
               std::span<const Argument> arguments) override;
  [[nodiscard]] std::size_t max_group_items(std::string_view kernel) const override;
  void read(DevicePointer from, std::span<std::byte> to) override;
  void write(std::span<const std::byte> from, DevicePointer to) override;

 private:
  [[nodiscard]] memory::DeviceContext& context() const { return *setting_.build.context; }
  [[nodiscard]] BuiltKernel& find(std::string_view kernel) const;
  [[nodiscard]] std::vector<cl::Event> call(const std::function<void()>& enqueue_all);
  void track(Enqueued kernel);
  void start() const;
  void drain() const;

  const Setting setting_;
  std::vector<std::shared_ptr<const memory::Allocation>> scratch_;
  std::vector<cl::Event> commands_;
  mutable bool started_ = false;
  mutable bool lent_queue_ = false;
  bool cold_ = false;
};

}  // namespace tandem::runtime
