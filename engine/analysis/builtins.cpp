#include "analysis/builtins.hpp"

#include <charconv>

namespace tandem::analysis {
namespace {

using Pointers = Builtin::Pointers;

struct Family {
  std::string_view names;  ///< Separated by spaces. A name that ends in `*` is a prefix.
  Builtin meaning;
};

constexpr Family families[] = {
    {"get_global_id",
     {.needs = ids_of(Hidden::Kind::id_base),
      .replacement = "tandem_lane(tandem_id_base, d, 0) + get_global_id(d)"}},
    {"get_global_size",
     {.needs = ids_of(Hidden::Kind::global_size),
      .replacement = "tandem_lane(tandem_global_size, d, 1)"}},
    {"get_global_offset",
     {.needs = ids_of(Hidden::Kind::global_offset),
      .replacement = "tandem_lane(tandem_global_offset, d, 0)"}},
    {"get_group_id",
     {.sees_groups = true,
      .needs = ids_of(Hidden::Kind::first_group),
      .replacement = "tandem_lane(tandem_first_group, d, 0) + get_group_id(d)"}},
    {"get_num_groups",
     {.sees_groups = true,
      .needs = ids_of(Hidden::Kind::group_count),
      .replacement = "tandem_lane(tandem_group_count, d, 1)"}},
    {"get_global_linear_id",
     {.needs = ids_of(Hidden::Kind::id_base) | ids_of(Hidden::Kind::global_size) |
               ids_of(Hidden::Kind::global_offset),
      .replacement = "((tandem_id_base_2 - tandem_global_offset_2 + get_global_id(2))"
                     " * tandem_global_size_1 + tandem_id_base_1 - tandem_global_offset_1"
                     " + get_global_id(1)) * tandem_global_size_0"
                     " + tandem_id_base_0 - tandem_global_offset_0 + get_global_id(0)"}},

    {"sub_group_* intel_sub_group_* get_sub_group_* get_max_sub_group_size get_num_sub_groups "
     "get_enqueued_num_sub_groups",
     {.sees_groups = true, .obstacle = "uses sub-groups, whose width depends on the device"}},
    {"read_pipe write_pipe reserve_read_pipe reserve_write_pipe commit_read_pipe commit_write_pipe "
     "get_pipe_* is_valid_reserve_id work_group_reserve_* work_group_commit_*",
     {.sees_groups = true, .obstacle = "uses pipes"}},
    {"enqueue_marker get_default_queue ndrange_*",
     {.sees_groups = true, .obstacle = "enqueues work on the device"}},

    {"get_local_id get_local_size get_local_linear_id get_enqueued_local_size barrier "
     "work_group_* wait_group_events",
     {.pointers = Pointers::ignores, .sees_groups = true}},
    {"async_work_group_copy async_work_group_strided_copy",
     {.pointers = Pointers::copies, .sees_groups = true}},

    {"mem_fence read_mem_fence write_mem_fence atomic_work_item_fence get_fence prefetch "
     "__builtin_prefetch",
     {.pointers = Pointers::ignores}},
    {"atomic_* atom_*", {.pointers = Pointers::atomic}},
    {"vload*", {.pointers = Pointers::reads}},
    {"vstore* fract frexp lgamma_r modf remquo sincos", {.pointers = Pointers::stores}},
    {"to_global to_local to_private", {.pointers = Pointers::returns}},

    // Other functions of values alone. `printf` takes pointers, but only to print their addresses.
    {"printf get_work_dim convert_* as_* native_* half_* read_image* write_image* "
     "fast_distance fast_length fast_normalize dot_4x8packed* dot_acc_sat* "
     "get_image_* acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil "
     "copysign cos cosh cospi erfc erf exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod "
     "hypot ilogb ldexp lgamma log log2 log10 log1p logb mad maxmag minmag nan nextafter pow pown "
     "powr remainder rint rootn round rsqrt sin sinh sinpi sqrt tan tanh tanpi tgamma trunc "
     "min max clamp mul24 mad24 abs "
     "abs_diff add_sat hadd rhadd clz ctz mad_hi mad_sat mul_hi rotate sub_sat "
     "upsample popcount degrees mix radians step smoothstep sign cross dot distance "
     "length normalize isequal isnotequal isgreater isgreaterequal isless islessequal "
     "islessgreater isfinite isinf isnan isnormal isordered isunordered signbit any all bitselect "
     "select shuffle shuffle2 bit_reverse bitfield_* amd_* arm_dot* ATOMIC_VAR_INIT "
     "__builtin_expect __builtin_assume __builtin_unreachable __builtin_clz* __builtin_ctz* "
     "__builtin_popcount* __builtin_bswap*",
     {}},
};

bool lists(std::string_view names, std::string_view name) {
  while (!names.empty()) {
    const std::string_view first = names.substr(0, names.find(' '));
    if (first.ends_with('*') ? name.starts_with(first.substr(0, first.size() - 1)) : name == first)
      return true;
    names.remove_prefix(std::min(first.size() + 1, names.size()));
  }
  return false;
}

}  // namespace

std::optional<Builtin> find_builtin(std::string_view name) {
  for (const Family& family : families) {
    if (!lists(family.names, name)) continue;
    Builtin found = family.meaning;
    for (const std::string_view stem : {"vload", "vstore"}) {
      if (name.starts_with(stem))
        std::from_chars(name.data() + stem.size(), name.data() + name.size(), found.lanes);
    }
    return found;
  }
  return {};
}

}  // namespace tandem::analysis
