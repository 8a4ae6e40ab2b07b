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
    const Launch& launch;
    Build& build;
    std::size_t device;
    const Piece& piece;
    std::span<Placement* const> placements;
    memory::Gate& gate;
    memory::Traffic& traffic;
    /// Called before the first command is enqueued.
    std::function<void()> on_start;
  };

  explicit RoutinePiece(Setting setting) : setting_(std::move(setting)) {}

  /// Calls the function, with `DeviceContext::launching` held, and returns the commands to wait
  /// for. If it throws, they have ended.
  [[nodiscard]] std::vector<cl::Event> call();
  [[nodiscard]] bool cold() const { return cold_; }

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
  void enqueue_chain();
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
