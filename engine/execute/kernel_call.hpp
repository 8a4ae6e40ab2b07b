#pragma once
#include <span>
#include <vector>

#include "execute/placement.hpp"
#include "launch/launch.hpp"
#include "tandem/routine.hpp"

namespace tandem::runtime {

struct Enqueued {
  cl::Event event;
  bool first_of_its_form = false;  ///< The driver may compile again before it runs.
  bool has_forked = false;         ///< It waits for `Queue::fork`, on another queue.
};

/// Where an array argument is on a device.
struct ArrayLocation {
  DevicePointer pointer;    ///< If it is packed, the offset is added to a byte's position.
  memory::Packing packing;  ///< As seen from the kernel's element 0.
};

/// Sets a kernel's arguments, in order, and enqueues it. Nothing else on the host deals with a
/// kernel's entries or hidden parameters. Needs `DeviceContext::launching` held.
class KernelCall {
 public:
  explicit KernelCall(BuiltKernel& kernel);

  void add(DevicePointer pointer);
  void add(const Value& value);
  void add(const Local& local);
  void add(const cl::Sampler& sampler);
  /// Adds all of a launch's arguments. `locate(position)` says where an array is, if anywhere.
  template <class Locate>
  void add_all(memory::DeviceContext& context, std::span<const Argument> arguments, Locate locate) {
    arguments_ = arguments;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const bool is_array = std::holds_alternative<Memory>(arguments[i]);
      add(context, arguments[i], is_array ? locate(i) : ArrayLocation{});
    }
  }

  using Uses = std::span<const memory::SideQueues::Use>;
  /// How the launch gets to the driver.
  enum class Route { with_event, without_event, launch_thread, beside, timed };

  /// If it throws, nothing has been enqueued. `uses` are for `Route::beside`.
  [[nodiscard]] Enqueued enqueue(memory::DeviceContext& context, const Shape& shape,
                                 const Piece& piece, Route route = Route::with_event,
                                 Uses uses = {});

 private:
  void add(memory::DeviceContext& context, const Argument& argument, const ArrayLocation& location);
  void add(std::size_t size, const void* bytes);
  void add_value(std::span<const std::byte> bytes);
  [[nodiscard]] Triple usual_group(const memory::DeviceContext& context, const Shape& shape) const;
  /// The same arguments, for a variant of the kernel.
  [[nodiscard]] KernelCall call_of(BuiltKernel& variant) const;
  [[nodiscard]] Enqueued enqueue_in_groups(memory::DeviceContext& context, const Shape& shape,
                                           const Piece& piece, const Triple& group, Route route,
                                           Uses uses);
  /// Moves to the cheapest entry that can run the piece, and returns the global offset for it.
  [[nodiscard]] Triple choose_entry(const analysis::PieceIds& ids, std::uint64_t group_items);
  void set_own_arguments(memory::KernelLaunch& launch);
  void set_hidden_arguments(memory::KernelLaunch& launch, const analysis::PieceIds& ids,
                            const Triple& offset);
  [[nodiscard]] cl::Event send(memory::DeviceContext& context, Route route, Uses uses);
  void forget_arguments();
  [[nodiscard]] BuiltEntry& entry() { return kernel_.entries[kernel_.latest_entry]; }

  BuiltKernel& kernel_;
  std::span<const Argument> arguments_;  ///< Empty unless they came through `add_all`.
  std::vector<cl::Buffer> parts_;        ///< Sub-buffers, which have to last until it is enqueued.
  cl_uint next_ = 0;
  std::vector<analysis::PackingArgument> packings_;  ///< For `BuiltKernel::packed_arguments`.
};

/// Where an array argument is on the device; null if it has no placement.
[[nodiscard]] ArrayLocation locate(std::size_t argument, std::span<Placement* const> placements);

/// Enqueues one piece of a launch of a kernel. In a chain, `launch` is the chain, among whose
/// arguments the kernel's start at `first_argument`.
[[nodiscard]] Enqueued enqueue_piece(const Launch& launch, Build& build, BuiltKernel& kernel,
                                     const Piece& piece, std::span<Placement* const> placements,
                                     std::size_t first_argument = 0);

}  // namespace tandem::runtime
