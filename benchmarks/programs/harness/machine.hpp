#pragma once
// What the two versions of a program run on.
#include <algorithm>
#include <cstddef>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <tandem/tandem.hpp>
#include <utility>
#include <vector>

#include "platform/discovery.hpp"

namespace programs {

using tandem::Array;
using tandem::Grid;
using tandem::in;
using tandem::inout;
using tandem::Memory;
using tandem::out;

/// While it has a value, engines add the event of each command to it.
using Recording = std::optional<std::vector<tandem::Event>>;

/// A device of an engine, and the options that it builds with.
struct Member {
  cl::Device device;
  std::string build_options;
};

/// An engine that lets the harness see the events which a program ignores.
class RecordingEngine : public tandem::Engine {
 public:
  RecordingEngine(Recording& recording, tandem::EngineOptions options)
      : Engine(without_disk_cache(std::move(options))), recording_(recording) {}
  RecordingEngine(Recording& recording, std::vector<Member> members, bool in_place,
                  bool optimise = true)
      : Engine(handles_of(members),
               without_disk_cache({.in_place = in_place, .optimise = optimise})),
        recording_(recording),
        members_(std::move(members)) {}

  [[nodiscard]] tandem::Program build(std::string_view source) {
    if (std::ranges::all_of(members_, &std::string::empty, &Member::build_options))
      return Engine::build(source);
    return Engine::build(source, [this](const tandem::Device& device) {
      return members_[std::ranges::find(devices(), device.id, &tandem::Device::id) -
                      devices().begin()]
          .build_options;
    });
  }

  template <class... Args>
  tandem::Event enqueue(const tandem::Kernel& kernel, const Grid& grid, Args&&... args) {
    return record(Engine::enqueue(kernel, run_options, grid, std::forward<Args>(args)...));
  }
  template <class From, class To>
  tandem::Event enqueue_copy(From&& from, To&& to) {
    return record(Engine::enqueue_copy(std::forward<From>(from), std::forward<To>(to)));
  }

  tandem::RunOptions run_options;  ///< For each `enqueue`.

 private:
  static tandem::EngineOptions without_disk_cache(tandem::EngineOptions options) {
    options.disk_cache = false;
    return options;
  }
  static std::vector<cl_device_id> handles_of(const std::vector<Member>& members) {
    std::vector<cl_device_id> handles(members.size());
    std::ranges::transform(members, handles.begin(), [](auto& one) { return one.device(); });
    return handles;
  }
  tandem::Event record(tandem::Event event) {
    if (recording_) recording_->push_back(event);
    return event;
  }

  Recording& recording_;
  std::vector<Member> members_;
};

/// One device with one in-order queue, and the shorthand that any OpenCL program has for them.
struct OpenCl {
  explicit OpenCl(const cl::Device& device) : context(device), queue(context, device) {}

  [[nodiscard]] cl::Program build(std::string_view source) const {
    cl::Program program(context, std::string(source));
    program.build();
    return program;
  }
  template <class T>
  [[nodiscard]] cl::Buffer buffer(std::size_t count) const {
    return {context, CL_MEM_READ_WRITE, count * sizeof(T)};
  }
  /// Does not wait.
  template <class Range>
  void write(const cl::Buffer& to, const Range& from) const {
    queue.enqueueWriteBuffer(to, CL_FALSE, 0, from.size() * sizeof(from[0]), from.data());
  }
  template <class Range>
  void read(const cl::Buffer& from, Range&& to, cl_bool wait = CL_TRUE) const {
    queue.enqueueReadBuffer(from, wait, 0, to.size() * sizeof(to[0]), to.data());
  }
  template <class T>
  [[nodiscard]] std::vector<T> download(const cl::Buffer& from) const {
    std::vector<T> values(from.getInfo<CL_MEM_SIZE>() / sizeof(T));
    read(from, values);
    return values;
  }
  /// Does not wait, and asks for no event.
  void launch(const cl::Kernel& kernel, const cl::NDRange& grid, const cl::NDRange& local) const {
    queue.enqueueNDRangeKernel(kernel, cl::NullRange, grid, local);
  }

  cl::Context context;
  cl::CommandQueue queue;
};

/// A kernel object of its own for these arguments, so that a launch need set none.
template <class... Args>
[[nodiscard]] cl::Kernel kernel_with(const cl::Program& program, const char* name,
                                     const Args&... args) {
  cl::Kernel kernel(program, name);
  cl_uint index = 0;
  (kernel.setArg(index++, args), ...);
  return kernel;
}

/// The plain versions' work-group for two dimensions. Its rows are wide, so that loads coalesce.
[[nodiscard]] inline cl::NDRange tile() { return {32, 8}; }

/// What a program, written with Tandem and no declarations, is compared with.
enum class Against {
  plain,     ///< The same in plain OpenCL, on the best device.
  declared,  ///< The same with its reaches declared by hand.
  alone,     ///< The same on each of the devices alone.
  best,      ///< The same on the best device alone.
};

struct Settings {
  std::string selector;
  std::vector<double> split;  ///< Fixed weights for the members, or empty.
  double seconds = 0.4;       ///< For the later steps of a case, all versions together.
  Against against = Against::plain;
  double efficiency = 0;   ///< If not 0, the target of every program against the devices alone.
  bool copies = false;     ///< Every device is fed as a discrete one is.
  bool uses_pair = false;  ///< Two unequal parts of the best device stand for all the devices.
  bool pair_is_equal = false;
  std::string driver;  ///< If not empty, Tandem's driver, on which the plain versions run too.
};

struct Machine : Settings {
  /// `devices` are those selected, with the best first.
  Machine(Settings settings, const std::vector<tandem::platform::Device>& devices);

  std::string best_id;  ///< Of the device that `opencl` uses.
  Recording recording;
  std::vector<Member> members;
  RecordingEngine engine;
  std::list<RecordingEngine> baselines;  ///< For the declared form, or for each device alone.
  OpenCl opencl;
  std::optional<OpenCl> virtual_device;
};

}  // namespace programs
