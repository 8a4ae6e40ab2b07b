#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tandem/argument.hpp"
#include "tandem/device.hpp"
#include "tandem/grid.hpp"
#include "tandem/kernel.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): what OpenCL's handles point to
struct _cl_command_queue;
struct _cl_mem;
// NOLINTEND(bugprone-reserved-identifier)

namespace tandem {

/// A place in a device buffer: byte `i` of the array that it stands for is at `offset + i`. The
/// offset is negative where the device holds only a later part of the array.
struct DevicePointer {
  _cl_mem* buffer = nullptr;
  std::int64_t offset = 0;

  [[nodiscard]] DevicePointer operator+(std::int64_t bytes) const {
    return {buffer, offset + bytes};
  }
};

/// One piece of a Routine's grid, with its data in place on one device. Valid during the call.
class DevicePiece {
 public:
  using Argument = std::variant<DevicePointer, Value, Local>;

  [[nodiscard]] virtual const Piece& piece() const = 0;
  /// Its position in `Engine::devices()`.
  [[nodiscard]] virtual std::size_t device() const = 0;
  /// In order. The piece is finished when all that was enqueued here is.
  [[nodiscard]] virtual _cl_command_queue* queue() const = 0;
  /// The array passed at this position, from 0. Only the piece's reach is there.
  [[nodiscard]] virtual DevicePointer array(std::size_t position) const = 0;

  /// Uninitialised device memory that lasts as long as the piece. Ask before enqueuing anything: a
  /// piece that does not fit is then tried again in smaller parts.
  [[nodiscard]] virtual DevicePointer scratch(std::size_t bytes) = 0;
  /// Enqueues a kernel of `Routine::program` on this device alone. Arguments are not checked.
  virtual void enqueue(std::string_view kernel, const Grid& grid,
                       std::span<const Argument> arguments) = 0;
  /// The largest work-group that this device runs that kernel in.
  [[nodiscard]] virtual std::size_t max_group_items(std::string_view kernel) const = 0;
  /// Waits for what is enqueued, and copies from the device at the link's speed.
  virtual void read(DevicePointer from, std::span<std::byte> to) = 0;
  /// Enqueues a copy to the device. `from` may change as soon as this returns.
  virtual void write(std::span<const std::byte> from, DevicePointer to) = 0;

 protected:
  ~DevicePiece() = default;
};

/// Work that is balanced as a kernel is, but enqueued by the caller's own code: several kernels, or
/// any OpenCL library. Pass it to `Engine::run` with a grid and arrays; scalars travel in the
/// function. An `out` array is neither read nor written in parts of a scalar.
struct Routine {
  /// Names it in messages and in profiles, so different work needs different names.
  std::string name;
  /// Called once for each piece, from several threads, one at a time for each device. A piece whose
  /// device fails is given to another. An OpenCL failure should be thrown as DeviceError, which
  /// counts against the device; any other exception ends the run. On an integrated GPU, the
  /// unaligned ends of a piece may get calls of their own.
  std::function<void(DevicePiece&)> enqueue;
  /// If set, only devices that have built it take part.
  std::optional<Program> program;
  /// False: the whole grid is one piece, on the best device.
  bool divisible = true;
  /// It writes every element in the reach of each `out` array, so old values never need to travel.
  bool fills_outputs = false;
  /// If set, says why a device cannot take part, or returns nothing if it can.
  std::function<std::string(const Device&)> objection;
  /// Its function neither waits for the device nor throws. Runs that repeat are then queued as a
  /// kernel's are, and only a few of them are balanced.
  bool only_enqueues = false;
};

}  // namespace tandem
