// Lowering of OpenCL's own functions.
#include <algorithm>
#include <charconv>

#include "analysis/lowering.hpp"

namespace tandem::analysis {
namespace {

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) != 0;
}

Scalar unsigned_type(Scalar type) {
  return is_unsigned(type) ? type : static_cast<Scalar>(static_cast<int>(type) + 1);
}

/// The values that an integer type of at most 32 bits holds.
std::pair<std::int64_t, std::int64_t> limits_of(Scalar type) {
  const std::int64_t count = std::int64_t{1} << 8 * size_of(type);
  return is_unsigned(type) ? std::pair<std::int64_t, std::int64_t>{0, count - 1}
                           : std::pair{-count / 2, count / 2 - 1};
}

/// The pointer that an argument is, as the parser follows it.
Holder holder_of(const Node& argument) {
  const bool is_in_memory = argument.kind >= Node::Kind::dereference &&
                            argument.kind <= Node::Kind::member && argument.type->is_pointer();
  return is_in_memory ? any_memory : argument.holder;
}

}  // namespace

/// `unknown_term` if the function is not one that takes a dimension.
TermId Lowering::id(std::string_view name, std::int64_t dimension) {
  using enum Term::Kind;
  const auto leaf = [&](Term::Kind kind) {
    return terms().make({.kind = kind, .type = Scalar::u64, .value = dimension});
  };
  const auto apply = [&](Term::Kind kind, TermId a, TermId b) {
    return terms().apply(kind, Scalar::u64, a, b);
  };
  if (name == "get_global_id") return leaf(global_id);
  if (name == "get_group_id") return leaf(group_id);
  if (name == "get_global_size") return leaf(global_size);
  if (name == "get_global_offset") return leaf(global_offset);
  if (name == "get_local_size" || name == "get_enqueued_local_size") return leaf(local_size);
  if (name != "get_num_groups" && name != "get_local_id") return unknown_term;
  const TermId size = leaf(local_size);
  if (name == "get_num_groups") return apply(divide, leaf(global_size), size);
  const TermId own = leaf(global_id);
  const TermId position = apply(subtract, own, leaf(global_offset));
  return apply(subtract, position, apply(multiply, leaf(group_id), size));
}

std::optional<Lowering::Value> Lowering::id_function(std::string_view name,
                                                     std::span<const Value> arguments) {
  const Origin origin{.has_id = name.ends_with("_id")};
  if (name.ends_with("_linear_id")) {
    const bool is_local = name == "get_local_linear_id";
    TermId sum = terms().constant(Scalar::u64, 0);
    for (const std::int64_t d : {2, 1, 0}) {
      sum = terms().apply(Term::Kind::multiply, Scalar::u64, sum,
                          id(is_local ? "get_local_size" : "get_global_size", d));
      sum = terms().apply(Term::Kind::add, Scalar::u64, sum,
                          id(is_local ? "get_local_id" : "get_global_id", d));
      if (!is_local)
        sum = terms().apply(Term::Kind::subtract, Scalar::u64, sum, id("get_global_offset", d));
    }
    return scalar(Scalar::u64, sum, origin);
  }
  if (arguments.size() != 1 || id(name, 0) == unknown_term) return {};
  const TermId dimension = convert(arguments[0], Scalar::u32, 1).cells[0];
  if (const auto known = terms().known(dimension); known && *known < 3)
    return scalar(Scalar::u64, id(name, *known), origin);
  TermId result = terms().opaque(Scalar::u64);
  for (const std::int64_t d : {2, 1, 0}) {
    const TermId is_it = compare("=="_w, dimension, terms().constant(Scalar::u32, d));
    result = terms().choice(Scalar::u64, is_it, id(name, d), result);
  }
  return scalar(Scalar::u64, result, origin);
}

/// `convert_int2_sat_rte`, `as_uint` or the like.
std::optional<Lowering::Value> Lowering::conversion(std::string_view name, const Value& argument) {
  const std::string_view rest = name.substr(name.find('_') + 1);
  const std::optional<Shape> shape = builtin_shape(rest.substr(0, rest.find('_')));
  if (!shape || !shape->has_standard_size || shape->scalar == Scalar::f16) return {};
  const Scalar type = shape->scalar;
  Value from = argument;
  if (from.count != shape->lanes ||
      (name.starts_with("as_") && (!is_integer(type) || !is_integer(from.scalar))))
    from = {.origin = argument.origin};
  if (is_integer(type) && is_floating(from.scalar) && name.find("_rt") != std::string_view::npos) {
    for (TermId& lane : std::span(from.cells).first(from.count)) {
      if (lane != unknown_term)
        lane = terms().make({Term::Kind::round,
                             from.scalar,
                             {lane},
                             name.ends_with("_rtn")   ? -1
                             : name.ends_with("_rtp") ? 1
                                                      : 0});
    }
  }
  if (name.find("_sat") != std::string_view::npos) {
    const bool is_followed = size_of(type) < 8 && from.scalar != Scalar::u64 && from.is_number();
    if (!is_followed || !is_integer(type))
      return convert({.origin = from.origin}, type, shape->lanes);
    from = convert(from, Scalar::i64, from.count);
    const auto [low, high] = limits_of(type);
    for (TermId& lane : std::span(from.cells).first(from.count)) {
      lane = function_lane(
          "clamp", Scalar::i64,
          {lane, terms().constant(Scalar::i64, low), terms().constant(Scalar::i64, high)});
    }
  }
  return convert(from, type, shape->lanes);
}

/// One lane of a function whose operands all have one type. `unknown_term` if it is not followed.
TermId Lowering::function_lane(std::string_view name, Scalar type, std::array<TermId, 3> operands) {
  using enum Term::Kind;
  const auto [a, b, c] = operands;
  const auto apply = [&](Term::Kind kind, TermId x, TermId y) {
    return terms().apply(kind, type, x, y);
  };
  if (name == "min" || name == "fmin") return apply(min, a, b);
  if (name == "max" || name == "fmax") return apply(max, a, b);
  if (name == "clamp") return apply(min, apply(max, a, b), c);
  if (is_floating(type)) {
    if (name == "mad" || name == "fma") return apply(add, apply(multiply, a, b), c);
    const bool rounds = is_among(name, {"floor", "ceil", "round", "rint", "trunc"});
    return rounds && a != unknown_term ? terms().make({round,
                                                       type,
                                                       {a},
                                                       name == "floor"  ? -1
                                                       : name == "ceil" ? 1
                                                                        : 0})
                                       : unknown_term;
  }
  if (name == "mul24" || name == "mad24") {
    const TermId first = terms().make({in_24_bits, type, {a}});
    const TermId product = apply(multiply, first, terms().make({in_24_bits, type, {b}}));
    return name == "mul24" ? product : apply(add, product, c);
  }
  if (name == "abs" || name == "abs_diff") {
    const TermId other = name == "abs" ? terms().constant(type, 0) : b;
    const Scalar result = unsigned_type(type);
    const TermId x = terms().convert(a, result);
    const TermId y = terms().convert(other, result);
    const TermId below = terms().apply(subtract, result, y, x);
    const TermId above = terms().apply(subtract, result, x, y);
    return terms().choice(result, compare("<"_w, a, other), below, above);
  }
  if (size_of(type) == 8) return unknown_term;
  const auto wide = [&](Term::Kind kind, TermId x, TermId y) {
    const TermId first = terms().convert(x, Scalar::i64);
    return terms().apply(kind, Scalar::i64, first, terms().convert(y, Scalar::i64));
  };
  if (name == "hadd" || name == "rhadd")
    return terms().convert(
        wide(shift_right, wide(add, wide(add, a, b), name == "hadd" ? never : always), always),
        type);
  if (name != "add_sat" && name != "sub_sat") return unknown_term;
  const auto [low, high] = limits_of(type);
  const TermId exact = wide(name == "add_sat" ? add : subtract, a, b);
  const TermId raised = wide(max, exact, terms().constant(Scalar::i64, low));
  return terms().convert(wide(min, raised, terms().constant(Scalar::i64, high)), type);
}

/// The functions of numbers that can compute an index.
std::optional<Lowering::Value> Lowering::arithmetic(std::string_view name,
                                                    std::span<const Value> arguments) {
  if (arguments.empty() || arguments.size() > 3 ||
      !std::ranges::all_of(arguments, &Value::is_number))
    return {};
  const Value& first = arguments[0];
  if (name == "select" && arguments.size() == 3) {
    if (arguments[2].count > 1) return choose_lanes(arguments[2], arguments[1], first);
    if (first.scalar != arguments[1].scalar) return {};
    return choose(truth(arguments[2]), arguments[1], first);
  }
  if ((name == "any" || name == "all") && is_integer(first.scalar)) {
    TermId result = name == "all" ? always : never;
    for (const TermId lane : std::span(first.cells).first(first.count)) {
      const TermId is_set = compare("<"_w, lane, terms().constant(first.scalar, 0));
      result = name == "all" ? terms().both(result, is_set) : terms().either(result, is_set);
    }
    return scalar(Scalar::i32, result, first.origin.unread());
  }

  // The overload is plain if all operands have one type, or are `int`s once they are promoted.
  // Beside an operand of 32 bits, one of 64 has no say in which `mul24` is called.
  const bool has_24_bits = name.ends_with("24");
  Scalar type = Scalar::none;
  Value result{Value::Kind::number, {}, first.count};
  for (const Value& argument : arguments) {
    result.origin = mix(result.origin, argument.origin);
    if (argument.scalar == Scalar::none || argument.count > first.count) return {};
    if (argument.count < first.count || (has_24_bits && size_of(argument.scalar) == 8)) continue;
    const bool promotes = type != Scalar::none && std::max(type, argument.scalar) == Scalar::i32;
    if (type != Scalar::none && type != argument.scalar && !promotes) return {};
    type = std::max(type, argument.scalar);
  }
  if (type == Scalar::none || (has_24_bits && size_of(type) != 4)) return {};
  if (result.origin.has_test) result.origin.reads = 0;
  for (unsigned i = 0; i < result.count; ++i) {
    std::array<TermId, 3> operands{};
    for (std::size_t k = 0; k < arguments.size(); ++k)
      operands[k] = terms().convert(arguments[k].lane(i), type);
    result.cells[i] = function_lane(name, type, operands);
    if (result.cells[i] == unknown_term) return {};
  }
  result.scalar = terms()[result.cells[0]].type;
  return result;
}

/// Notes an access to an image, or gives its size.
std::optional<Lowering::Value> Lowering::image_function(const Node& node,
                                                        std::span<const Value> arguments) {
  const std::string_view name = text_.words[node.callee->name];
  const TermId base =
      arguments[0].kind == Value::Kind::handle ? arguments[0].cells[0] : unknown_term;
  const std::int64_t parameter = terms().known(base).value_or(0) - 1;
  const auto kind = parameter >= 0 && parameter < std::ssize(body_.parameters)
                        ? body_.parameters[static_cast<std::size_t>(parameter)].kind
                        : Parameter::Kind::unsupported;
  const unsigned dimensions = kind == Parameter::Kind::image2d   ? 2
                              : kind == Parameter::Kind::image3d ? 3
                                                                 : 0;
  const auto extent = [&](std::int64_t d) {
    return terms().make(
        {.kind = Term::Kind::extent, .type = Scalar::i32, .value = 4 * parameter + d});
  };
  if (name.starts_with("get_")) {
    const std::int64_t d = name == "get_image_width"    ? 0
                           : name == "get_image_height" ? 1
                           : name == "get_image_depth"  ? 2
                                                        : 3;
    if (d < dimensions) return scalar(Scalar::i32, extent(d), {});
    if (name != "get_image_dim" || dimensions == 0) return {};
    return Value{Value::Kind::number,
                 Scalar::i32,
                 dimensions == 2 ? 2U : 4U,
                 nullptr,
                 {},
                 {extent(0), extent(1), extent(2), never}};
  }

  Access access{.guard = always, .stores = name.starts_with("write_")};
  const bool has_sampler = !access.stores && arguments.size() == 3;
  const Value& position =
      arguments[std::min<std::size_t>(has_sampler ? 2 : 1, arguments.size() - 1)];
  if (dimensions != 0 && arguments.size() <= 3 && position.is_number() &&
      position.count >= dimensions) {
    if (!access.stores) {
      const TermId sampler = !has_sampler                               ? never
                             : arguments[1].kind == Value::Kind::handle ? arguments[1].cells[0]
                                                                        : unknown_term;
      access.place =
          terms().make({Term::Kind::row,
                        Scalar::i64,
                        {position.cells[dimensions - 1], sampler, extent(dimensions - 1)}});
    } else if (position.scalar == Scalar::i32) {
      // A store outside the image is dropped.
      access.pixel = never;
      for (unsigned d = dimensions; d-- > 0;) {
        const TermId at = position.cells[d];
        access.guard = terms().both(access.guard, compare(">="_w, at, never));
        access.guard = terms().both(access.guard, compare("<"_w, at, extent(d)));
        if (d == dimensions - 1) continue;
        const TermId before =
            terms().apply(Term::Kind::multiply, Scalar::i32, access.pixel, extent(d));
        access.pixel = terms().apply(Term::Kind::add, Scalar::i32, before, at);
      }
      access.place = position.cells[dimensions - 1];
    }
  }
  if (access.stores) use(arguments.back().origin);
  touch({.base = base, .origin = position.origin, .node = &node}, access);
  const Scalar type = name.ends_with("_imagei")    ? Scalar::i32
                      : name.ends_with("_imageui") ? Scalar::u32
                                                   : Scalar::f32;
  if (kind != Parameter::Kind::unsupported) {
    Scalar& so_far = body_.pixel_scalars.try_emplace(parameter, type).first->second;
    if (so_far != type) so_far = Scalar::none;
    body_.parameters[static_cast<std::size_t>(parameter)].pixel_scalar = so_far;
  }
  if (dimensions == 0 || name == "read_imageh") return Value{.origin = {.has_memory = true}};
  Value pixel{Value::Kind::number, type, 4, nullptr, {.has_memory = true}};
  for (unsigned i = 0; i < 4 && is_integer(type) && !access.stores; ++i)
    pixel.cells[i] = terms().make_unique({Term::Kind::data, type});
  return pixel;
}

/// What an argument that is a pointer or an array points to.
Lowering::Object Lowering::argument_object(const Node& call, std::span<const Value> arguments,
                                           std::size_t position) {
  const Node& argument = tree_.child(call, position);
  const Qualified type = argument.type->is_array() ? argument.type.qualify(argument.type->target)
                                                   : argument.type->target;
  Object object = pointee(arguments[position], type, argument);
  object.holder = holder_of(argument);
  return object;
}

/// `vload4`, `vstorea_half3_rte` or the like. The last two arguments are a position and a pointer.
Lowering::Value Lowering::vector_transfer(const Node& node, std::span<const Value> arguments) {
  const std::string_view name = text_.words[node.callee->name];
  const bool stores = name.starts_with("vstore");
  unsigned lanes = 1;
  const std::size_t digits = std::min(name.find_first_of("12348"), name.size());
  std::from_chars(name.data() + digits, name.data() + name.size(), lanes);
  lanes = std::min(lanes, 16U);
  const bool is_padded = lanes == 3 && name.find("a_half") != std::string_view::npos;

  Object object = argument_object(node, arguments, arguments.size() - 1);
  const Shape& element = *object.type.shape;
  const auto bytes = static_cast<std::uint32_t>(size_of(element.scalar) * (is_padded ? 4 : lanes));
  const Shape whole{.size = bytes};
  const Value start =
      moved({Value::Kind::pointer, {}, 2, &whole, object.origin, {object.base, object.offset}},
            "+"_w, convert(arguments[arguments.size() - 2], Scalar::u64, 1));
  object.origin = start.origin;
  Origin origin{.has_id = true};
  if (!object.instance)
    origin = touch(object, {.place = start.cells[1],
                            .bytes = bytes,
                            .guard = always,
                            .stores = stores,
                            .is_part = is_padded});
  if (stores) {
    if (object.type.space == Space::global) use(mix(arguments[0].origin, object.origin));
    if (object.type.space == Space::unstated) forget_escaped();
    return {};
  }
  return convert({.origin = origin}, element.scalar == Scalar::f16 ? Scalar::f32 : element.scalar,
                 lanes);
}

/// `async_work_group_copy`, or its strided form. Any item of the group may copy any element.
void Lowering::group_copy(const Node& node, std::span<const Value> arguments) {
  const Value element = scalar(Scalar::u64, terms().opaque(Scalar::u64), {.has_id = true});
  const Value count = convert(arguments[2], Scalar::u64, 1);
  const Value index = arguments.size() == 5
                          ? combine("*"_w, element, convert(arguments[3], Scalar::u64, 1))
                          : element;
  const TermId guard = body_.state.guard;
  body_.state.guard = terms().both(guard, truth(combine("<"_w, element, count)));
  for (const std::size_t side : {0, 1}) {
    Object object = argument_object(node, arguments, side);
    if (object.type.space == Space::local) continue;
    object.offset = moved(arguments[side], "+"_w, index).cells[1];
    touch_element(object, /*stores=*/side == 0);
  }
  body_.state.guard = guard;
}

Lowering::Value Lowering::builtin(const Node& node, std::span<const Value> arguments) {
  const std::string_view name = text_.words[node.callee->name];
  const Builtin::Pointers pointers = node.callee->builtin.value_or(Builtin{}).pointers;
  const auto points = [&](std::size_t position) {
    const Qualified type =
        position < arguments.size() ? tree_.child(node, position).type : Qualified{};
    return type.shape && (type->is_pointer() || type->is_array());
  };
  const bool is_of_image = name.find("_image") != std::string_view::npos;
  std::optional<Value> result;
  if (is_of_image && !arguments.empty()) {
    result = image_function(node, arguments);
  } else if (name.starts_with("get_")) {
    result = id_function(name, arguments);
  } else if ((name.starts_with("convert_") || name.starts_with("as_")) && arguments.size() == 1) {
    result = conversion(name, arguments[0]);
  } else if ((name.starts_with("vload") || name.starts_with("vstore")) && arguments.size() >= 2 &&
             points(arguments.size() - 1)) {
    result = vector_transfer(node, arguments);
  } else if (pointers == Builtin::Pointers::copies && arguments.size() >= 4 && points(0) &&
             points(1)) {
    group_copy(node, arguments);
    result = Value{};
  } else if (pointers == Builtin::Pointers::returns && points(0)) {
    result = arguments[0];
  } else if (name == "__builtin_expect" && !arguments.empty()) {
    result = convert(arguments[0], Scalar::i64, 1);
  } else {
    result = arithmetic(name, arguments);
  }
  if (result) return *result;

  Origin origin{.has_id = name.starts_with("work_group_")};
  for (const Value& argument : arguments) origin = mix(origin, argument.origin);
  for (std::size_t i = 0; i < arguments.size() && pointers != Builtin::Pointers::ignores; ++i) {
    if (!points(i) || (name == "printf" && i == 0)) continue;
    Object object = argument_object(node, arguments, i);
    if (pointers != Builtin::Pointers::atomic && pointers != Builtin::Pointers::stores)
      object.offset = unknown_term;
    write(object, {.origin = origin});
    if (pointers == Builtin::Pointers::atomic) origin = {.has_id = true};
  }
  if (origin.has_test || name.ends_with("select") || name.starts_with("shuffle")) origin.reads = 0;
  // Most functions give a scalar for scalars.
  const bool is_scalar =
      is_among(name, {"dot", "length", "distance", "fast_length", "fast_distance", "any", "all"}) ||
      (std::ranges::all_of(arguments, &Value::is_scalar) && !is_of_image &&
       name.find('_') == std::string_view::npos) ||
      (name.starts_with("native_") && std::ranges::all_of(arguments, &Value::is_scalar)) ||
      pointers == Builtin::Pointers::atomic;
  return is_scalar ? scalar(Scalar::none, unknown_term, origin) : Value{.origin = origin};
}

}  // namespace tandem::analysis
