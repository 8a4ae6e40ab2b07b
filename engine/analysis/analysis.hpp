#pragma once
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/atomics.hpp"
#include "analysis/entry.hpp"
#include "analysis/indexing.hpp"
#include "analysis/packing.hpp"
#include "tandem/parameter.hpp"

namespace tandem::analysis {

/// What a kernel, with everything it calls, may do through one parameter. Each answer errs on the
/// safe side. Whether it may write is `Parameter::read_only`.
struct Usage {
  /// Nothing is ever read, and every store covers whole scalars of the pointee's own type.
  bool only_stored = false;
  /// Touched by atomics or through a `volatile` pointer: work-groups may communicate through it.
  bool synchronises = false;
  bool never_read = false;
  /// A scalar whose value decides where, or whether, a buffer is touched. How a launch is checked
  /// and cut depends on the value of no other.
  bool shapes_access = false;
  bool indexed_by_data = false;  ///< Some index comes from memory alone, as a table's does.
  bool moved_by_data = false;    ///< Some index comes from memory, at least in part.
  bool indexed_by_slot = false;  ///< Some index comes from the result of an atomic update.
  /// It could be a list's counter: it is only added to, atomically, and no result is stored.
  bool may_count = false;
  /// The reductions that it could be the result of, with a bit for each `Reduction`.
  unsigned reductions = 0;
  /// It is added to, or never updated atomically, and only as its own type. It cannot hold the
  /// floats that a compare-and-swap loop or an atomic extreme would see as integers.
  bool keeps_type = false;
  bool uses_results = false;  ///< Of its atomic updates, other than to build another update.
  /// It synchronises, and its values are looked at, so a work-group could wait on it for another.
  bool may_be_polled = false;
  /// Every store starts and ends at a multiple of this many bytes: 1, 2, 4 or 8.
  std::size_t store_unit = 1;

  bool operator==(const Usage&) const = default;
};

/// A parameter that the kernel only reads, and from which it reads indices into another.
struct TableUse {
  std::size_t table = 0;
  std::size_t array = 0;
  bool bounds_loop =
      false;  ///< It gives only the ends of loops, as a sparse matrix's row table does.
};

/// What fusing needs to know of a kernel. See `fuse.hpp`.
struct Fusability {
  std::size_t tokens = 0;  ///< Of its body, with all that it calls.
  std::string pragmas;     ///< Those that apply to its whole source.
  /// By parameter: if each item touches only one element of that buffer, a private variable can
  /// stand in for the element, and the kernel's arithmetic compiles as it did.
  std::vector<bool> may_be_private;
  bool has_loop = false;           ///< In its body, or in anything that it calls.
  bool reads_after_store = false;  ///< It may read one buffer after it has stored to another.
  bool reloads = false;            ///< It may read what it has stored, or read again after a store.
  bool loads_twice = false;        ///< An item may read one buffer more than once.
};

constexpr std::size_t unknown_private_bytes = 1U << 30;
/// PoCL keeps the private memory of a whole work-group on one thread's stack, and crashes if that
/// is too small. Any thread has room for 256 items with this much each.
constexpr std::size_t harmless_private_bytes = 2048;

struct KernelFacts {
  std::string name;
  std::vector<Parameter> parameters;
  std::vector<Usage> usage;        ///< One per parameter.
  std::vector<AtomicUse> atomics;  ///< One per parameter, or none if nothing synchronises.
  std::optional<std::array<std::size_t, 3>> required_group;
  /// Its result or validity can depend on the work-group size: local or group ids, barriers,
  /// `__local` memory, work-group functions, `reqd_work_group_size`.
  bool sees_groups = false;
  bool prints = false;
  /// Of the arrays and structs that one item declares, once every call is inlined. It is at most
  /// `unknown_private_bytes`.
  std::size_t private_bytes = 0;
  /// Why it cannot be split whatever the caller declares, worded to follow "the kernel": "uses
  /// inline assembly". Empty if only `Usage::synchronises` could stand in the way.
  std::string obstacle;
  /// By dimension: the highest global id that fits each variable to which one is assigned.
  std::array<std::uint64_t, 3> max_id{UINT64_MAX, UINT64_MAX, UINT64_MAX};
  Indexing indexing;  ///< An access at `unknown_term` stands for those that cannot be placed.
  std::vector<TableUse> tables;
  bool varies_by_device = false;  ///< Its source asks about the compiler's macros.
  /// How to launch it in `Analysis::rewritten`: the cheapest first, and the general entry last.
  std::vector<Entry> entries;
  std::optional<Fusability> fusability;  ///< Empty if it cannot be fused.
};

/// What is known of a device's compiler.
struct Predefined {
  /// The macros that it is expected to have, with their replacements. They are only for guessing.
  std::map<std::string, std::string, std::less<>> macros;
  /// The conditions that it has judged itself.
  std::map<std::string, bool, std::less<>> conditions;
};

/// A condition that only the device's compiler can be sure of, and what was assumed of it.
struct Guess {
  std::string condition;
  bool holds = false;
};

class IncludedFiles;
struct Text;

struct Analysis {
  std::vector<KernelFacts> kernels;
  /// A self-contained source whose kernels can run any piece of a launch, and the options to build
  /// it with. Pieces are launched through `KernelFacts::entries`, in the grid's own dimensions.
  std::string rewritten;
  std::string options;
  /// Why the source could not be seen through, or empty. If set, there are no `kernels`, and
  /// `rewritten` only checks the guesses, or is empty if there are none.
  std::string failure;
  /// The failure is one that could hang or crash a compiler, which must not be given the source.
  bool refused = false;
  /// Nothing else here holds until `rewritten` has been built and `correct_guesses` has agreed.
  std::vector<Guess> guesses;
  bool varies_by_device = false;  ///< Some guess is of a kind on which compilers differ.
  /// The user's own text, with the files that it includes and the macros of the options written
  /// into it: drivers disagree on how a path or a value in an option is quoted.
  std::string original;
  std::string original_options;
  bool warnings_are_errors = false;  ///< `-Werror` is in `original_options`, but not in `options`.
  std::shared_ptr<const Text> text;  ///< The preprocessed source, unless it is very long.
};

/// The standard macros that follow from what a device reports about itself.
[[nodiscard]] Predefined predefined_macros(unsigned opencl_version,
                                           const std::vector<std::string>& extensions,
                                           bool has_images);

/// The device that a source is rewritten for.
struct Target {
  bool is_cpu = false;  ///< Matters only for speed.
  /// 32 or 64. OpenCL C has 64-bit integers wherever pointers are that wide, and the rewrite uses
  /// them nowhere else.
  unsigned address_bits = 64;
  /// If set, that kernel is rewritten in its packed form, or else `Analysis::failure` says why not.
  const PackedParameters* packed = nullptr;
};

/// Preprocesses, parses and rewrites `source`. Reads included files, through `included` if that is
/// given. Never throws on bad source.
[[nodiscard]] Analysis analyse(std::string_view source, std::string_view options,
                               const Predefined& predefined, Target target = {},
                               IncludedFiles* included = nullptr);

/// Takes the names of the kernels that a build of `Analysis::rewritten` gave. If they show a wrong
/// guess, corrects `predefined` and returns true: analyse again.
[[nodiscard]] bool correct_guesses(const std::vector<Guess>& guesses,
                                   const std::vector<std::string>& kernels, Predefined& predefined);

/// The built-in type of this name ("uint", "unsigned int", "float4"); otherwise one of unknown
/// size.
[[nodiscard]] Type builtin_type(std::string_view name);

}  // namespace tandem::analysis
