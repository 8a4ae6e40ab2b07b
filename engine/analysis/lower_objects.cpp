// Lowering of variables and memory: what is read and written, and where.
#include <algorithm>
#include <utility>

#include "analysis/lowering.hpp"

namespace tandem::analysis {
namespace {

constexpr std::size_t max_leaves = 256;
/// A variable's cells are copied at every branch, so a large array is followed only if it is fixed.
constexpr std::size_t max_changing_leaves = 64;
/// How far back an access looks for the same one on another path.
constexpr std::size_t max_merge_distance = 32;
/// How many of a value's reads are marked as used.
constexpr int max_used_reads = 96;

/// The lanes that a name such as `xy`, `s01` or `hi` picks of a vector of `count`.
std::vector<unsigned> lanes_named(std::string_view name, unsigned count) {
  std::vector<unsigned> lanes;
  const unsigned half = (count + 1) / 2;
  if (name == "lo" || name == "hi" || name == "even" || name == "odd") {
    for (unsigned i = 0; i < half; ++i)
      lanes.push_back(name == "lo" ? i : name == "hi" ? half + i : 2 * i + (name == "odd" ? 1 : 0));
    return lanes;
  }
  const bool is_numeric = (name[0] | 0x20) == 's';
  for (const char letter : name.substr(is_numeric ? 1 : 0)) {
    const std::size_t lane =
        is_numeric ? std::string_view("0123456789abcdef").find(static_cast<char>(letter | 0x20))
                   : std::string_view("xyzwrgba").find(letter) % 4;
    lanes.push_back(static_cast<unsigned>(lane));
  }
  return lanes;
}

}  // namespace

/// Returns false if the type is not to be followed.
bool Lowering::add_leaves(const Shape& shape, std::int64_t offset, Layout& layout) {
  switch (shape.kind) {
    case Shape::Kind::number: {
      const auto size = static_cast<std::int64_t>(size_of(shape.scalar));
      // The compiler chooses whether an enum is signed.
      const bool is_followed = !shape.is_enum && shape.scalar != Scalar::f16;
      for (unsigned i = 0; i < shape.lanes && i <= max_leaves; ++i)
        layout.push_back({offset + i * size, is_followed ? shape.scalar : Scalar::none});
      break;
    }
    case Shape::Kind::pointer:
      layout.insert(layout.end(), {{offset, Scalar::i32, true}, {offset + 4, Scalar::i64}});
      break;
    case Shape::Kind::array:
      for (std::size_t at = 0; at < shape.size; at += shape.target->size) {
        if (!add_leaves(*shape.target.shape, offset + static_cast<std::int64_t>(at), layout))
          return false;
      }
      return shape.size != 0;
    case Shape::Kind::record:
      return !shape.is_union && shape.size != 0 &&
             std::ranges::all_of(shape.members, [&](const Member& member) {
               return add_leaves(*member.type.shape,
                                 offset + static_cast<std::int64_t>(member.offset), layout);
             });
    case Shape::Kind::nothing:
    case Shape::Kind::opaque:
      return false;
    default:
      layout.push_back({offset, Scalar::i32});  // An image or a sampler.
  }
  return layout.size() <= max_leaves;
}

const Lowering::Layout& Lowering::layout_of(const Shape& shape) {
  const auto [found, is_new] = layouts_.try_emplace(&shape);
  if (is_new && !add_leaves(shape, 0, found->second)) found->second.clear();
  return found->second;
}

Lowering::Object Lowering::allocate(Qualified type) {
  static const Layout none;
  const Layout* layout = &layout_of(*type.shape);
  // Other items change what is in local memory.
  if (type.space == Space::local ||
      (layout->size() > max_changing_leaves && !type.is_const && type.space != Space::constant))
    layout = &none;
  body_.steps.spend(layout->size() / 8 + body_.jumps.gotos.size());
  // The cells above the top are those of variables whose scopes have ended, and are used again.
  std::vector<std::size_t>& owners = body_.owners;
  for (; !owners.empty() && body_.instances[owners.back()].first >= body_.top; owners.pop_back()) {
    Instance& ended = body_.instances[owners.back()];
    if (ended.constants.empty()) ended.layout = &none;
  }
  body_.state.cells.resize(body_.top);
  for (auto& [label, waiting] : body_.jumps.gotos) waiting.cells.resize(body_.top);
  owners.push_back(body_.instances.size());
  body_.instances.push_back({layout, body_.top});
  body_.top += layout->size();
  return {.type = type,
          .instance = body_.instances.size() - 1,
          .offset = terms().constant(Scalar::i64, 0)};
}

std::span<Lowering::Cell> Lowering::cells_of(std::size_t instance) {
  Instance& own = body_.instances[instance];
  if (!own.constants.empty()) return own.constants;
  std::vector<Cell>& cells = body_.state.cells;
  cells.resize(std::max(cells.size(), own.first + own.layout->size()));
  return std::span(cells).subspan(own.first, own.layout->size());
}

void Lowering::forget(std::size_t instance) {
  if (body_.instances[instance].is_const) return;
  const Layout& layout = *body_.instances[instance].layout;
  body_.steps.spend(1 + layout.size() / 8);
  for (std::size_t i = 0; Cell & cell : cells_of(instance))
    cell = {terms().opaque(layout[i++].scalar), {.has_id = true}};
}

void Lowering::forget_escaped() {
  for (const std::size_t instance : body_.escaped) forget(instance);
}

Lowering::Object Lowering::part_of(Object whole, Qualified type, std::size_t offset) {
  whole.type = type;
  whole.offset = terms().apply(Term::Kind::add, Scalar::i64, whole.offset,
                               terms().constant(Scalar::i64, static_cast<std::int64_t>(offset)));
  return whole;
}

/// Follows a list only if each part has braces of its own, or is a single value.
void Lowering::initialise(const Object& object, const Node& initialiser) {
  const Descent descent(body_);
  const Shape& shape = *object.type.shape;
  if (initialiser.kind != Node::Kind::list) return write(object, value(initialiser));

  const std::span<const NodeId> parts = tree_.children(initialiser);
  const auto place = [&](std::size_t i) -> std::optional<Object> {
    if (shape.is_array() && i * shape.target->size < shape.size)
      return part_of(object, shape.target, i * shape.target->size);
    if (i < shape.members.size() && !shape.is_union)
      return part_of(object, shape.members[i].type, shape.members[i].offset);
    if (shape.kind != Shape::Kind::number || i >= shape.lanes) return {};
    Object lane = object;
    lane.is_part = shape.lanes > 1;
    lane.lane_count = 1;
    lane.lanes[0] = static_cast<std::uint8_t>(i);
    return lane;
  };
  bool is_followed = initialiser.value == 0;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Node& part = tree_[parts[i]];
    const std::optional<Object> target = is_followed ? place(i) : std::nullopt;
    if (part.kind == Node::Kind::list) {
      is_followed = target && !target->is_part;
      static const Shape opaque;
      initialise(is_followed ? *target : allocate({&opaque}), part);
      continue;
    }
    const Value given = value(part);
    const unsigned lanes = !target || target->is_part ? 1 : target->type->lanes;
    is_followed = target && !target->type->is_array() &&
                  (target->type->kind == Shape::Kind::record
                       ? given.shape == target->type.shape && given.kind == Value::Kind::record
                   : lanes == 1 ? given.is_scalar()
                                : given.is_number() && given.count == lanes);
    if (is_followed) write(*target, given);
  }
}

Lowering::Object Lowering::variable(const Node& node) {
  const auto id = static_cast<VariableId>(node.value);
  const Variable& variable = tree_.variables[id];
  if (variable.lasts && !body_.lasting.contains(id)) {
    const std::size_t top = body_.top;
    Qualified type = variable.type;
    type.space = variable.initialiser != 0 ? Space::constant : Space::local;
    const Object object = allocate(type);
    body_.lasting[id] = *object.instance;
    if (variable.initialiser != 0) initialise(object, tree_[variable.initialiser]);
    const std::span<const Cell> cells = cells_of(*object.instance);
    body_.instances[*object.instance].constants.assign(cells.begin(), cells.end());
    body_.instances[*object.instance].is_const = true;
    body_.top = top;
  }
  const std::size_t instance = variable.lasts ? body_.lasting[id] : instances_[id];
  if (instance >= body_.instances.size()) throw Unreadable("a declaration is jumped over");
  return {.type = variable.type, .instance = instance, .offset = terms().constant(Scalar::i64, 0)};
}

Lowering::Object Lowering::pointee(const Value& pointer, Qualified type, const Node& node) {
  Object object{.type = type, .origin = pointer.origin, .holder = node.holder, .node = &node};
  if (pointer.kind != Value::Kind::pointer) return object;
  object.base = pointer.cells[0];
  object.offset = pointer.cells[1];
  if (const auto base = terms().known(object.base); base && *base < 0)
    object.instance = static_cast<std::size_t>(-1 - *base);
  return object;
}

Lowering::Object Lowering::subscript(const Node& node) {
  const Node* base = &tree_.child(node, 0);
  const Node* index = &tree_.child(node, 1);
  const auto points = [](const Node* one) { return one->type.shape && one->type->is_pointer(); };
  const auto is_array = [](const Node* one) { return one->type.shape && one->type->is_array(); };
  if (points(index) || is_array(index)) std::swap(base, index);
  if (points(base)) {
    const Value pointer = value(*base);
    return pointee(moved(pointer, "+"_w, value(*index)), node.type, node);
  }
  Object whole = object(*base);
  const Value position = value(*index);
  if (is_array(base)) {
    // No pointer is made, so the array does not escape.
    const Value element = moved(
        {Value::Kind::pointer, {}, 2, node.type.shape, whole.origin, {whole.base, whole.offset}},
        "+"_w, position);
    whole.type = node.type;
    whole.offset = element.cells[1];
    whole.origin = element.origin;
    return whole;
  }
  const auto lane = terms().known(position.cells[0]);
  const bool is_known = !whole.is_part && lane && *lane >= 0 && *lane < whole.type->lanes;
  whole.is_part = true;
  whole.lane_count = is_known ? 1 : 0;
  whole.lanes[0] = static_cast<std::uint8_t>(lane.value_or(0));
  return whole;
}

Lowering::Object Lowering::lanes(const Node& node) {
  const Object whole = object(tree_.child(node, 0));
  const unsigned count = whole.is_part ? whole.lane_count : whole.type->lanes;
  const std::vector<unsigned> named = lanes_named(text_.words[node.word], count);
  Object part = whole;
  part.is_part = true;
  part.lane_count = 0;
  if (whole.type->kind != Shape::Kind::number || count > 16 || named.size() > 16 ||
      std::ranges::any_of(named, [&](unsigned lane) { return lane >= count; }))
    return part;
  for (const unsigned lane : named)
    part.lanes[part.lane_count++] =
        whole.is_part ? whole.lanes[lane] : static_cast<std::uint8_t>(lane);
  return part;
}

/// A value that is no object is put in a temporary.
Lowering::Object Lowering::object(const Node& node) {
  const Descent descent(body_);
  switch (node.kind) {
    case Node::Kind::variable:
      return variable(node);
    case Node::Kind::dereference:
      return pointee(value(tree_.child(node, 0)), node.type, node);
    case Node::Kind::subscript:
      return subscript(node);
    case Node::Kind::member:
      return part_of(object(tree_.child(node, 0)), node.type, static_cast<std::size_t>(node.value));
    case Node::Kind::lanes:
      return lanes(node);
    default:
      break;
  }
  if (node.kind == Node::Kind::cast && tree_.child(node, 0).kind == Node::Kind::list) {
    const Object literal = allocate(node.type);
    initialise(literal, tree_.child(node, 0));
    return literal;
  }
  static const Shape opaque;
  const Value computed = value(node);
  const Shape* shape = computed.kind == Value::Kind::record ? computed.shape : &opaque;
  if (computed.is_number() && computed.scalar != Scalar::none) {
    shape = &number_shapes_
                 .try_emplace({computed.scalar, computed.count},
                              number_shape(computed.scalar, computed.count))
                 .first->second;
  }
  const Object temporary = allocate({shape});
  write(temporary, computed);
  return temporary;
}

Lowering::Value Lowering::address_of(const Object& object, const Shape* target) {
  Value pointer{Value::Kind::pointer, {}, 2, target, object.origin, {object.base, object.offset}};
  if (object.is_part) pointer.cells[1] = unknown_term;
  if (!object.instance) return pointer;
  pointer.cells[0] =
      terms().constant(Scalar::i32, -1 - static_cast<std::int64_t>(*object.instance));
  Instance& instance = body_.instances[*object.instance];
  if (!std::exchange(instance.is_escaped, true) && !instance.layout->empty())
    body_.escaped.push_back(*object.instance);
  return pointer;
}

/// A value of this type, about which nothing is known yet.
Lowering::Value Lowering::blank(const Shape& shape) {
  const Layout& layout = layout_of(shape);
  const auto count = static_cast<unsigned>(layout.size());
  if (shape.is_pointer()) return {Value::Kind::pointer, {}, 2, shape.target.shape};
  if (shape.kind == Shape::Kind::record)
    return {Value::Kind::record, {}, count <= max_value_cells ? count : 0, &shape};
  if (count == 0 || count > 16 || shape.is_array()) return {};
  if (shape.kind != Shape::Kind::number) return {Value::Kind::handle, {}, 1};
  if (layout[0].scalar == Scalar::none && count > 1) return {};
  return {.kind = Value::Kind::number,
          .scalar = layout[0].scalar,
          .count = count,
          .is_bool = shape.is_bool};
}

/// The cell at `offset`, among some that are sorted by theirs.
TermId Lowering::select_cell(std::span<const std::pair<std::int64_t, TermId>> cells, TermId offset,
                             Scalar scalar) {
  if (cells.size() <= 1) return cells.empty() ? unknown_term : cells[0].second;
  const std::size_t half = cells.size() / 2;
  const TermId lower = select_cell(cells.first(half), offset, scalar);
  const TermId upper = select_cell(cells.subspan(half), offset, scalar);
  const TermId border = terms().constant(Scalar::i64, cells[half].first);
  return terms().choice(scalar, terms().compare(Term::Kind::less, offset, border), lower, upper);
}

void Lowering::read_instance(const Object& object, Value& value) {
  const Layout& wanted = layout_of(*object.type.shape);
  const Layout& layout = *body_.instances[*object.instance].layout;
  const std::span<const Cell> cells = cells_of(*object.instance);
  const auto offset = terms().known(object.offset);
  value.origin = {.has_id = true};
  for (unsigned i = 0; i < value.count; ++i) {
    const Leaf& leaf = wanted[i];
    const auto suits = [&](const Leaf& one) {
      return one.scalar == leaf.scalar && one.is_base == leaf.is_base;
    };
    if (offset) {
      const auto found = std::ranges::lower_bound(
          layout, *offset, {}, [&](const Leaf& one) { return one.offset - leaf.offset; });
      if (found == layout.end() || found->offset - leaf.offset != *offset || !suits(*found))
        continue;
      const Cell& cell = cells[static_cast<std::size_t>(found - layout.begin())];
      value.cells[i] = cell.term;
      value.origin = i == 0 || value.origin == cell.origin
                         ? cell.origin
                         : mix(value.origin.unread(), cell.origin.unread());
    } else if (is_integer(leaf.scalar) && object.offset != unknown_term) {
      std::vector<std::pair<std::int64_t, TermId>> candidates;
      for (std::size_t k = 0; k < layout.size(); ++k) {
        if (suits(layout[k]))
          candidates.emplace_back(layout[k].offset - leaf.offset, cells[k].term);
      }
      body_.steps.spend(layout.size());
      value.cells[i] = select_cell(candidates, object.offset, leaf.scalar);
    }
  }
}

Lowering::Value Lowering::read(const Object& object) {
  if (object.type->is_array()) return address_of(object, object.type->target.shape);
  Value value = blank(*object.type.shape);
  const Layout& layout = layout_of(*object.type.shape);
  if (object.instance) {
    read_instance(object, value);
  } else {
    value.origin = touch_element(object, /*stores=*/false);
    const std::int64_t base = terms().known(object.base).value_or(0);
    const bool is_fixed = base > 0 && !object.type.is_volatile &&
                          body_.parameters[static_cast<std::size_t>(base - 1)].read_only;
    for (unsigned i = 0; i < value.count && !object.type->holds_pointer; ++i) {
      if (!is_integer(layout[i].scalar)) continue;
      const TermId place = part_of(object, {}, static_cast<std::size_t>(layout[i].offset)).offset;
      value.cells[i] =
          is_fixed ? terms().make({Term::Kind::load,
                                   layout[i].scalar,
                                   {place, terms().constant(Scalar::i64, body_.memory_version)},
                                   base - 1})
                   : terms().make_unique({Term::Kind::data, layout[i].scalar});
    }
  }
  for (unsigned i = 0; i < value.count; ++i) {
    if (value.cells[i] == unknown_term) value.cells[i] = terms().opaque(layout[i].scalar);
  }
  if (!object.is_part) return value;
  // The other lanes are thrown away.
  Value part{.origin = object.instance ? value.origin.unread() : value.origin};
  if (object.lane_count == 0 || !value.is_number()) return part;
  part.kind = Value::Kind::number;
  part.scalar = value.scalar;
  for (; part.count < object.lane_count; ++part.count)
    part.cells[part.count] = value.cells[object.lanes[part.count]];
  return part;
}

/// Converts the value to the object's type.
void Lowering::write(const Object& object, const Value& value) {
  if (!object.instance) {
    touch_element(object, /*stores=*/true);
    if (object.type.space == Space::global) use(mix(value.origin, object.origin));
    if (object.type.space == Space::unstated && !terms().known(object.base)) forget_escaped();
    return;
  }
  const Layout& layout = *body_.instances[*object.instance].layout;
  const Layout& written = layout_of(*object.type.shape);
  const Value stored = !object.is_part
                           ? convert(value, *object.type.shape)
                           : convert(value, blank(*object.type.shape).scalar, object.lane_count);
  const auto offset = terms().known(object.offset);
  if (!offset || stored.count == 0 || !body_.instances[*object.instance].constants.empty())
    return forget(*object.instance);
  const std::span<Cell> cells = cells_of(*object.instance);
  for (unsigned i = 0; i < stored.count; ++i) {
    const Leaf& leaf = written[object.is_part ? object.lanes[i] : i];
    const auto found = std::ranges::lower_bound(
        layout, *offset, {}, [&](const Leaf& one) { return one.offset - leaf.offset; });
    if (found == layout.end() || found->offset - leaf.offset != *offset ||
        found->scalar != leaf.scalar || found->is_base != leaf.is_base)
      return forget(*object.instance);
    cells[static_cast<std::size_t>(found - layout.begin())] = {stored.cells[i], stored.origin};
  }
}

/// Notes an access by the items that get here. Returns the origin of what it reads.
Lowering::Origin Lowering::touch(const Object& object, Access access) {
  std::vector<Touch>& touches = body_.touches;
  access.guard = terms().both(reached(), access.guard);
  if (access.stores) ++body_.memory_version;
  // Stores to one place on both sides of a branch are one store, whatever the branch depends on.
  const std::size_t oldest = touches.size() - std::min(touches.size(), max_merge_distance);
  std::size_t position = touches.size();
  for (std::size_t i = touches.size(); i-- > oldest && access.place != unknown_term;) {
    Access same = access;
    same.guard = touches[i].access.guard;
    same.used = touches[i].access.used;
    if (touches[i].base != object.base || touches[i].access != same || same.guard == never)
      continue;
    if (same.guard == access.guard) {
      position = i;
      break;
    }
    const auto joined =
        access.stores ? terms().simple_either(same.guard, access.guard) : std::nullopt;
    if (!joined) continue;
    access.guard = *joined;
    touches[i].access.guard = never;
  }
  if (position == touches.size())
    touches.push_back({object.base, access, object.holder, object.origin, line_of(*object.node)});
  if (access.stores) return {};
  // Work-items pass each other ids through local memory.
  const bool is_buffer = object.type.space != Space::local && object.type.space != Space::unstated;
  body_.reads.push_back({static_cast<std::uint32_t>(position)});
  return mix({static_cast<std::uint32_t>(body_.reads.size() - 1), is_buffer, !is_buffer},
             {object.origin.reads});
}

/// A compiler may load or store a whole vector for the sake of one lane.
Lowering::Origin Lowering::touch_element(const Object& object, bool stores) {
  if (object.type.space == Space::local && terms().known(object.base).value_or(0) <= 0)
    return {.has_id = true};
  return touch(object, {.place = object.type->size != 0 ? object.offset : unknown_term,
                        .bytes = static_cast<std::uint32_t>(object.type->size),
                        .guard = always,
                        .stores = stores,
                        .is_part = object.is_part || object.type->lanes == 3});
}

Lowering::Origin Lowering::mix(Origin a, Origin b) {
  Origin mixed{std::max(a.reads, b.reads), a.has_memory || b.has_memory, a.has_id || b.has_id,
               a.has_test || b.has_test};
  if (a.reads == 0 || b.reads == 0 || a.reads == b.reads) return mixed;
  mixed.reads = static_cast<std::uint32_t>(body_.reads.size());
  body_.reads.push_back({.parts = {a.reads, b.reads}});
  return mixed;
}

Lowering::Origin Lowering::only_if(TermId condition, Origin origin) {
  if (origin.reads == 0) return origin;
  body_.reads.push_back({.parts = {origin.reads}, .when = condition});
  origin.reads = static_cast<std::uint32_t>(body_.reads.size() - 1);
  return origin;
}

/// What was read goes into a result or a branch, for the items that get here.
void Lowering::use(Origin origin) {
  if (origin.reads == 0) return;
  const TermId here = reached();
  std::vector<std::pair<std::uint32_t, TermId>> open{{origin.reads, here}};
  for (int count = 0; !open.empty() && count < max_used_reads; ++count) {
    body_.steps.spend(1);
    const Reads reads = body_.reads[open.back().first];
    const TermId when = terms().both(open.back().second, reads.when);
    open.pop_back();
    for (const std::uint32_t part : reads.parts) {
      if (part != 0) open.emplace_back(part, when);
    }
    if (!reads.access) continue;
    Access& access = body_.touches[*reads.access].access;
    access.used = when == access.guard ? always : terms().either(access.used, when);
  }
}

}  // namespace tandem::analysis
