#pragma once
// The objects behind OpenCL's handles. What changes after construction is guarded by `lock()`.
#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "entry.hpp"
#include "machine.hpp"
#include "pocl.hpp"

namespace emulated {

/// The loader expects every handle to point at a pointer to the dispatch table.
struct Dispatched {
  const cl_icd_dispatch* dispatch = &dispatch_table();
};

}  // namespace emulated

// NOLINTBEGIN(bugprone-reserved-identifier): OpenCL leaves these for the driver to define
struct _cl_platform_id : emulated::Dispatched {};
struct _cl_device_id : emulated::Dispatched {};
struct _cl_context : emulated::Dispatched {};
struct _cl_command_queue : emulated::Dispatched {};
struct _cl_mem : emulated::Dispatched {};
struct _cl_sampler : emulated::Dispatched {};
struct _cl_program : emulated::Dispatched {};
struct _cl_kernel : emulated::Dispatched {};
struct _cl_event : emulated::Dispatched {};
// NOLINTEND(bugprone-reserved-identifier)

namespace emulated {

/// How many objects the program holds references to.
inline std::atomic<std::uint64_t> handles_held = 0;

/// An object that lives while the program, or another object, refers to it.
template <class Self, class Handle, cl_int InvalidStatus>
struct Object : Handle, std::enable_shared_from_this<Self> {
  static Self& from(Handle* handle) {
    require(handle != nullptr, InvalidStatus);
    return static_cast<Self&>(*handle);
  }
  static std::shared_ptr<Self> share(Handle* handle) { return from(handle).shared_from_this(); }

  Handle* handle() { return this; }
  /// Gives the program a reference. Call without the lock.
  Handle* hand_out() {
    const Lock held = lock();
    if (references++ == 0) {
      self = this->shared_from_this();
      ++handles_held;
    }
    return this;
  }

  static void retain(Handle* handle) { from(handle).hand_out(); }
  static void release(Handle* handle) {
    std::shared_ptr<Self> last;  // Destroyed after the lock is dropped.
    const Lock held = lock();
    Self& object = from(handle);
    if (object.references == 0) die("a handle was released more often than it was retained");
    if (--object.references > 0) return;
    last = std::move(object.self);
    --handles_held;
  }

  std::atomic<cl_uint> references = 0;
  std::shared_ptr<Self> self;
};

struct Platform;

struct Device : Object<Device, _cl_device_id, CL_INVALID_DEVICE> {
  Platform* platform = nullptr;
  Hardware* hardware = nullptr;
  std::shared_ptr<Device> parent;
  cl_uint compute_units = 0;
  Timetable cores;
};

struct Platform : _cl_platform_id {
  PlatformSpec spec;
  std::vector<std::shared_ptr<Device>> devices;
};

/// Does to the calling thread what `fault` says: it hangs, or its call fails.
void suffer(Lock& held, Hardware& hardware, const Fault& fault);

inline bool loses(Effect effect) {
  return effect == Effect::lose_context || effect == Effect::lose_device;
}

struct Memory;

/// For each queue, by its id, how many of its commands come before some point.
using Clock = std::map<std::uint64_t, std::uint64_t>;

struct Context : Object<Context, _cl_context, CL_INVALID_CONTEXT> {
  [[nodiscard]] Hardware& hardware() const { return *device->hardware; }
  [[nodiscard]] const DeviceSpec& spec() const { return hardware().spec; }
  [[nodiscard]] bool lost() const { return life != hardware().life; }

  /// Begins a call: counts it, and hangs or throws if a fault or the loss of the context says so.
  /// Call without the lock.
  void enter(const char* call) const;
  /// Throws if the context is lost, but only once the device has stopped touching memory.
  void require_alive(Lock& held) const;
  /// Waits until `time`, or until the context is lost.
  void wait_until(Lock& held, double time) const;

  std::shared_ptr<Device> device;
  std::uint64_t life = 0;
  unsigned blocking_waits = 0;
  std::vector<std::weak_ptr<Memory>> pinned;
  Clock seen;  ///< What the host knows to have ended.
};

/// What the origin of a sub-buffer must be a multiple of.
inline constexpr cl_uint base_alignment_bytes = 512;

struct AlignedDelete {
  void operator()(std::byte* bytes) const;
};
using Storage = std::unique_ptr<std::byte, AlignedDelete>;

/// A buffer, sub-buffer or image.
struct Memory : Object<Memory, _cl_mem, CL_INVALID_MEM_OBJECT> {
  ~Memory();

  /// Takes device memory for it, as drivers do at first use. Throws if there is too little.
  void make_resident();
  /// Ahead of a kernel that writes it: on a device that `caches_writes`, moves it to that cache.
  void cache_writes();
  [[nodiscard]] bool read_only() const { return (flags & CL_MEM_READ_ONLY) != 0; }

  std::shared_ptr<Context> context;
  cl_mem_flags flags = 0;
  std::size_t size = 0;
  std::byte* data = nullptr;  ///< What kernels see.
  std::byte* host = nullptr;  ///< What a map gives; null until the first, if the driver picks it.
  std::optional<ImageShape> image;
  std::shared_ptr<Memory> parent;
  std::size_t origin = 0;  ///< In the parent.

  struct Mapping {
    std::size_t size;
    bool written;
  };
  std::multimap<std::byte*, Mapping> mappings;
  Storage own_data;
  Storage own_host;
  Storage cache;
  bool pinned = false;  ///< It is in host memory that the driver allocated.
  bool resident = false;
  bool maps_whole = false;  ///< Any map brings all of it to the host.

  // What rules.cpp remembers.

  struct Use {
    const char* call;
    std::uint64_t queue;
    std::uint64_t position;
    std::size_t begin;
    std::size_t end;
    bool writes;
    std::size_t pitch;
    std::size_t row_bytes;
  };
  std::vector<Use> uses;  ///< By commands that the host has not seen end.
  std::string host_sample;
  bool used = false;
  bool written_by_kernel = false;
};

/// Memory that holds garbage in its first `garbage_bytes`.
[[nodiscard]] Storage allocate(std::size_t size, std::size_t garbage_bytes);
void fill_with_garbage(std::byte* bytes, std::size_t size);

struct Sampler : Object<Sampler, _cl_sampler, CL_INVALID_SAMPLER> {
  SamplerState state;
};

struct Program : Object<Program, _cl_program, CL_INVALID_PROGRAM> {
  std::shared_ptr<Context> context;
  std::string source;
  bool from_binary = false;
  std::string options;
  cl_build_status status = CL_BUILD_NONE;
  PoclBuild build;
};

struct Kernel : Object<Kernel, _cl_kernel, CL_INVALID_KERNEL> {
  struct Parameter {
    std::string name;
    cl_kernel_arg_address_qualifier space = 0;
    bool is_sampler = false;
    bool read_only = false;
    bool is_set = false;
    PoclArgument value;
    /// A kernel does not keep its buffers alive.
    std::optional<std::weak_ptr<Memory>> memory;
  };

  std::shared_ptr<Program> program;
  std::string name;
  PoclKernel real;  ///< Answers queries and checks arguments; each launch makes its own.
  std::vector<Parameter> parameters;  ///< Not guarded, as OpenCL allows.
};

struct Queue;

struct Event : Object<Event, _cl_event, CL_INVALID_EVENT> {
  std::shared_ptr<Queue> queue;
  cl_int status = CL_QUEUED;
  double end = 0;
  bool polled = false;
  std::vector<std::function<void(cl_int)>> callbacks;
  Clock clock;  ///< Its command, and all that must end before it.
};

/// How much of its work a command does.
enum class Extent { all, half, garbage };

/// What a command does to part of a memory object.
struct Access {
  std::shared_ptr<Memory> memory;
  bool writes = false;
  std::size_t offset = 0;
  std::size_t size = memory->size;
  std::size_t pitch = 0;  ///< If set, only the first `row_bytes` of each so many are touched.
  std::size_t row_bytes = 0;
};

struct Command {
  const char* call = nullptr;
  /// Their memory is kept alive, and made resident, for the command.
  std::vector<Access> accesses;
  /// Books the device from the time given, with the lock held. Empty if it takes no time.
  std::function<Span(double)> book;
  /// Does the real work, without the lock.
  std::function<void(Extent)> work;
  bool blocking = false;
  bool maps = false;  ///< Or unmaps.
};

/// The last three parameters of every enqueue.
struct Events {
  cl_uint count;
  const cl_event* wait_for;
  cl_event* out;
};

struct Queue : Object<Queue, _cl_command_queue, CL_INVALID_COMMAND_QUEUE> {
  struct Pending {
    Command command;
    std::vector<std::shared_ptr<Event>> wait_for;
    std::shared_ptr<Event> event;
    std::optional<Fault> fault;
    std::uint64_t hang_releases = 0;
    bool observed = false;  ///< The host can learn how it ended.
    double flushed_at = 0;
  };

  /// Call without the lock.
  void enqueue(Command command, Events events);
  void flush();

  std::shared_ptr<Context> context;
  static inline std::atomic<std::uint64_t> made = 0;
  const std::uint64_t id = ++made;
  Clock clock;  ///< That of its last command.
  cl_command_queue_properties properties = 0;
  std::deque<Pending> unflushed;
  std::deque<Pending> flushed;
  std::condition_variable has_work;
  double free_at = 0;
  cl_int unreported = CL_SUCCESS;  ///< A failure that the host has had no way to see.
};

/// The driver's platforms, which keep their addresses when the machine is replaced.
[[nodiscard]] std::span<Platform> platforms();

}  // namespace emulated
