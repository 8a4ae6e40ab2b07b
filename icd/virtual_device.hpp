#pragma once
#include <memory>
#include <string>
#include <vector>

#include "icd/object.hpp"
#include "queue/command_queue.hpp"
#include "queue/engine_state.hpp"
#include "tandem/engine.hpp"

namespace tandem::icd {

class Issuer;
class Records;

/// The engine behind the device. Its *members* are the machine's real devices.
class VirtualDevice {
 public:
  /// Finds the members at the first call, and throws CL_DEVICE_NOT_FOUND if there are none. It is
  /// never destroyed, since a program may call OpenCL until its last moment.
  [[nodiscard]] static VirtualDevice& get();

  [[nodiscard]] runtime::Machine& machine() const { return state.machine(); }
  [[nodiscard]] const platform::Device& member(std::size_t index) const {
    return machine().devices[index].device();
  }
  /// The member's open context. Throws cl::Error.
  [[nodiscard]] std::shared_ptr<memory::DeviceContext> context_of(std::size_t index) const {
    return machine().devices[index].context();
  }
  /// Where a new buffer's data should go before any launch has placed it; or null, for the host.
  [[nodiscard]] std::shared_ptr<memory::DeviceContext> first_device() const;
  /// A member's own answer to a device query.
  [[nodiscard]] Info ask(std::size_t index, cl_device_info query) const;

  Engine engine;
  runtime::EngineState& state;
  runtime::CommandQueue& commands;
  /// The members, from the best by their specifications to the worst.
  const std::vector<std::size_t> ranking;
  const std::size_t best;
  /// The best member that has images, or else the best.
  const std::size_t best_for_images;
  const std::vector<double> split;
  const std::vector<std::string> extensions;
  /// In bytes. It suits every member.
  const std::size_t base_alignment;
  const std::unique_ptr<Issuer> issuer;
  const std::unique_ptr<Records> records;

 private:
  VirtualDevice();
  ~VirtualDevice();
};

}  // namespace tandem::icd
