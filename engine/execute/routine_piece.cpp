#include "execute/routine_piece.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace tandem::runtime {

std::vector<cl::Event> RoutinePiece::call() {
  return call([this] { setting_.routine.enqueue(*this); });
}

std::vector<cl::Event> RoutinePiece::call(const std::function<void()>& enqueue_all) {
  // A library may compile its kernels in its first call.
  cold_ = setting_.build.routines_run.insert(setting_.routine.name).second;
  try {
    enqueue_all();
    if (lent_queue_) commands_.push_back(context().kernels.mark());
  } catch (const DeviceError& error) {
    drain();
    throw RoutineFault(error.what());
  } catch (...) {
    drain();
    throw;
  }
  return std::move(commands_);
}

std::vector<cl::Event> RoutinePiece::call(const Launch& chain,
                                          std::span<Placement* const> placements) {
  return call([&] {
    start();
    std::size_t first_argument = 0;
    for (const std::shared_ptr<const Launch>& launch : chain.chain) {
      track(enqueue_piece(chain, setting_.build, find(launch->kernel->name()), setting_.piece,
                          placements, first_argument));
      first_argument += launch->arguments.size();
    }
  });
}

void RoutinePiece::track(Enqueued kernel) {
  cold_ = cold_ || kernel.first_of_its_form;
  if (kernel.has_forked) commands_.push_back(context().kernels.fork());
  if (kernel.event()) commands_.push_back(std::move(kernel.event));
}

void RoutinePiece::start() const {
  if (!std::exchange(started_, true)) setting_.on_start();
}

void RoutinePiece::drain() const {
  if (!commands_.empty()) context().kernels.outlast(commands_.back());
  if (lent_queue_) clFinish(context().kernels.raw());
}

cl_command_queue RoutinePiece::queue() const {
  start();
  lent_queue_ = true;
  return context().kernels.raw();
}

DevicePointer RoutinePiece::array(std::size_t position) const {
  if (position >= setting_.arrays.size()) {
    throw ArgumentError(
        fmt::format("Routine '{}' asks for array {}, but was given {}. Count from 0.",
                    setting_.routine.name, position, setting_.arrays.size()));
  }
  return setting_.arrays[position];
}

DevicePointer RoutinePiece::scratch(std::size_t bytes) {
  return {
      scratch_.emplace_back(context().memory.allocate(std::max<std::size_t>(bytes, 1)))->buffer()};
}

BuiltKernel& RoutinePiece::find(std::string_view kernel) const {
  if (BuiltKernel* const built = setting_.build.find(kernel)) return *built;
  throw ArgumentError(
      fmt::format("Routine '{}' has no kernel '{}'. Set Routine::program to one that does.",
                  setting_.routine.name, kernel));
}

std::size_t RoutinePiece::max_group_items(std::string_view kernel) const {
  return find(kernel).max_group_items;
}

void RoutinePiece::enqueue(std::string_view kernel, const Grid& grid,
                           std::span<const Argument> arguments) {
  BuiltKernel& built = find(kernel);
  if (arguments.size() != built.facts.parameters.size()) {
    throw ArgumentError(
        fmt::format("Kernel '{}' takes {} arguments, but was given {}. Pass one for each.", kernel,
                    built.facts.parameters.size(), arguments.size()));
  }
  const Shape shape(grid, built.facts, built.rewritten, built.max_group_items);
  if (shape.items() == 0) return;
  KernelCall call(built);
  for (const Argument& argument : arguments) {
    std::visit([&](const auto& one) { call.add(one); }, argument);
  }
  start();
  track(call.enqueue(context(), shape, shape.whole(), setting_.route));
}

void RoutinePiece::read(DevicePointer from, std::span<std::byte> to) {
  const cl::Buffer buffer(from.buffer, /*retainObject=*/true);
  const memory::Transfer transfer{&buffer, -from.offset, to.data(),
                                  memory::ByteSet(memory::Bytes{0, to.size()})};
  memory::TransferBatch batch(context(), setting_.gate, memory::TransferBatch::Route::kernel_queue,
                              setting_.traffic);
  for (const cl::Event& command : commands_) batch.track(command);
  batch.download({&transfer, 1}, /*all_or_nothing=*/false).reset();
  commands_.clear();
}

void RoutinePiece::write(std::span<const std::byte> from, DevicePointer to) {
  start();
  const cl::Buffer buffer(to.buffer, /*retainObject=*/true);
  const memory::Transfer transfer{&buffer, -to.offset, const_cast<std::byte*>(from.data()),
                                  memory::ByteSet(memory::Bytes{0, from.size()})};
  memory::TransferBatch batch(context(), setting_.gate, memory::TransferBatch::Route::kernel_queue,
                              setting_.traffic);
  batch.upload({&transfer, 1});
  for (cl::Event& command : batch.hand_over()) commands_.push_back(std::move(command));
}

}  // namespace tandem::runtime
