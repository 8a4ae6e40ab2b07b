#pragma once
#include <span>
#include <vector>

#include "execute/launch.hpp"
#include "execute/placement.hpp"
#include "tandem/routine.hpp"

namespace tandem::execute {

struct Enqueued {
  cl::Event event;
  bool first_of_its_form = false;  ///< The driver may compile again before it runs.
};

/// Sets a kernel's arguments, in order, and enqueues it. Needs `Link::launching` held.
class KernelCall {
 public:
  explicit KernelCall(BuiltKernel& kernel);

  void add(DevicePointer pointer);
  void add(const Value& value);
  void add(const Local& local);
  void add(const cl::Sampler& sampler);

  /// If it throws, nothing has been enqueued.
  [[nodiscard]] Enqueued enqueue(memory::Link& link, const Shape& shape, const Piece& piece);

 private:
  BuiltKernel& kernel_;
  cl_uint next_ = 0;
  cl_uint next_shift_;
};

/// Where an array argument is on the device; null if it has no placement.
[[nodiscard]] DevicePointer locate(std::size_t argument, std::span<Placement* const> placements);

/// Enqueues one piece of a launch of a kernel.
[[nodiscard]] Enqueued enqueue_piece(const Launch& launch, memory::Link& link, BuiltKernel& kernel,
                                     const Piece& piece, std::span<Placement* const> placements);

}  // namespace tandem::execute
