#include "analysis/packing_edits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <unordered_map>
#include <utility>

namespace tandem::analysis {
namespace {

/// `tandem_packed` is the table of the kernel's packed buffers. The kernel makes it, and passes it
/// to its helpers. Other kernels that call those are never launched, and pass the constant.
std::string packing_definitions(std::size_t count) {
  std::string text = fmt::format(
      "typedef struct {{ __global char* buffer[{0}]; ulong4 packing[{0}]; }} tandem_table;\n"
      "enum {{ tandem_packed = 0 }};\n"
      "#define tandem_real(p) ((__typeof__((p) + 0))tandem_locate(p, tandem_packed))\n"
      "#define tandem_object(x) (*tandem_real(&x))\n"
      "#define tandem_vload(f, lanes, i, p) f(0, tandem_real(p + (size_t)i * lanes))\n"
      "#define tandem_vstore(f, lanes, v, i, p) f(v, 0, tandem_real(p + (size_t)i * lanes))\n"
      "__attribute__((always_inline)) __global void* tandem_locate(\n"
      "    const volatile __global void* pointer, const tandem_table* table) {{\n"
      "  const ulong address = (ulong)pointer;\n",
      count);
  // A table that is only indexed by constants stays in registers.
  for (std::size_t k = 0; k < count; ++k) {
    text += fmt::format(
        "  if (address >> {1} == {2}) {{\n"
        "    const ulong4 packing = table->packing[{0}];\n"
        "    const ulong x = address + packing.x;\n"
        "    return table->buffer[{0}] + (long)(x - mul_hi(x, packing.y) * packing.z + "
        "packing.w);\n"
        "  }}\n",
        k, virtual_tag_shift, first_virtual_tag + k);
  }
  return text + "  return (__global void*)pointer;\n}\n";
}

class PackedRewriter {
 public:
  PackedRewriter(const Text& text, const Unit& unit, const PackedParameters& packed)
      : text_(text), unit_(unit), tree_(unit.tree), packed_(packed) {}

  void run(std::vector<Edit>& edits) {
    const auto kernel = std::ranges::find_if(unit_.functions, [&](const Function& function) {
      return function.is_kernel && text_.words[function.name] == packed_.kernel;
    });
    make_pointers_virtual(kernel->definition());
    for (const Call& call : unit_.calls) {  // From other kernels, which are never launched.
      for (std::size_t k = 0; call.callee == &*kernel && k < packed_.positions.size(); ++k)
        others_.push_back({call.arguments.end, 0, ", (ulong4)0"});
    }
    std::vector<const Function*> reached{&*kernel};
    for (std::size_t i = 0; i < reached.size(); ++i) {
      for (const Function* callee : reached[i]->callees) {
        if (callee->is_kernel) throw Unreadable("the kernel calls another kernel");
        if (callee->is_defined && std::ranges::find(reached, callee) == reached.end())
          reached.push_back(callee);
      }
    }
    for (const Function* helper : std::span(reached).subspan(1)) pass_table_to(*helper);
    for (const Function* function : reached) {
      for (const Declaration& each : function->declarations) translate_accesses(each.block);
    }
    // Where an argument ends, its brackets close before any hidden argument follows.
    edits.insert(edits.begin(), closing_.begin(), closing_.end());
    edits.insert(edits.end(), others_.begin(), others_.end());
  }

 private:
  using Kind = Node::Kind;

  void make_pointers_virtual(const Declaration& kernel) {
    std::string parameters;
    std::string prologue = "tandem_table tandem_buffers; ";
    for (std::size_t k = 0; k < packed_.positions.size(); ++k) {
      const FunctionParameter& parameter = kernel.parameters[packed_.positions[k]];
      parameters += fmt::format(", ulong4 tandem_packing_{}", k);
      if (parameter.name == 0) continue;
      virtual_names_[parameter.variable] = fmt::format("tandem_virtual_{}", k);
      prologue += fmt::format(
          "tandem_buffers.buffer[{0}] = (__global char*){1}; "
          "tandem_buffers.packing[{0}] = tandem_packing_{0}; "
          "__typeof__(&*{1}) tandem_virtual_{0} = (__typeof__(&*{1})){2}UL; ",
          k, text_.words[parameter.name], virtual_address(k));
    }
    others_.push_back({kernel.list.end, 0, std::move(parameters)});
    others_.push_back({kernel.body.begin + 1, 0,
                       prologue + "const tandem_table* const tandem_packed = &tandem_buffers;"});
  }

  /// A function with no parameters has no pointer to translate.
  void pass_table_to(const Function& helper) {
    for (const Declaration& each : helper.declarations) {
      if (!each.parameters.empty())
        others_.push_back({each.list.end, 0, ", const tandem_table* tandem_packed"});
    }
    for (const Call& call : unit_.calls) {
      if (call.callee == &helper && call.arguments.begin != call.arguments.end)
        others_.push_back({call.arguments.end, 0, ", tandem_packed"});
    }
  }

  void translate_accesses(NodeId body) {
    struct Visit {
      const Node* node;
      const Node* parent;
    };
    // Parents come first, so that their brackets open first. A sum can be too deep to recurse on.
    for (std::vector<Visit> waiting{{&tree_[body], &tree_[0]}}; !waiting.empty();) {
      const auto [node, parent] = waiting.back();
      waiting.pop_back();
      visit(*node, *parent);
      for (const NodeId child : tree_.children(*node)) waiting.push_back({&tree_[child], node});
    }
  }

  void visit(const Node& node, const Node& parent) {
    if (packed_.has_generic_pointers && node.type.shape && node.type->is_pointer() &&
        node.type->target.space == Space::unstated)
      throw Unreadable("the kernel has pointers with no address space");
    if (node.kind == Kind::variable) {
      if (const auto name = virtual_names_.find(static_cast<VariableId>(node.value));
          name != virtual_names_.end())
        others_.push_back({node.tokens.begin, 1, name->second});
    } else if (node.kind == Kind::call && !node.callee->is_defined) {
      translate_arguments(node);
    } else if (is_global_object(node)) {
      if (node.kind == Kind::member && tree_.child(node, 0).type->alignment < node.type->alignment)
        throw Unreadable("the kernel uses a packed struct");
      // An array stands for its address, and a struct is touched only where its member lies.
      if (!node.type->is_array() && parent.kind != Kind::address && parent.kind != Kind::member)
        wrap(node, "tandem_object((", "))");
    }
  }

  /// A lane has no address, so its vector counts instead.
  [[nodiscard]] bool is_global_object(const Node& node) const {
    if (node.type.space != Space::global) return false;
    if (node.kind != Kind::subscript)
      return node.kind == Kind::dereference || node.kind == Kind::member;
    return points_to_global(tree_.child(node, 0)) || points_to_global(tree_.child(node, 1));
  }

  [[nodiscard]] static bool points_to_global(const Node& node) {
    if (!node.type.shape) return false;
    return node.type->is_array()
               ? node.type.space == Space::global
               : node.type->is_pointer() && node.type->target.space == Space::global;
  }

  /// A built-in function touches one range, which a buffer never cuts.
  void translate_arguments(const Node& call) {
    const std::string_view name = text_.words[call.callee->name];
    const std::span arguments = tree_.children(call);
    if (std::ranges::none_of(arguments, [&](NodeId one) { return points_to_global(tree_[one]); }))
      return;
    if (name.find("strided") != std::string_view::npos || name.starts_with("to_"))
      throw Unreadable(fmt::format("the kernel calls {}", name));

    const bool has_offset = name.starts_with("vload") || name.starts_with("vstore");
    if (has_offset) {
      others_.push_back({call.tokens.begin, 2,
                         fmt::format("tandem_{}({}, {},", name[1] == 'l' ? "vload" : "vstore", name,
                                     elements_per_offset(name))});
    }
    for (const NodeId argument : arguments) {
      if (has_offset) {
        wrap(tree_[argument], "(", ")");
      } else if (points_to_global(tree_[argument])) {
        wrap(tree_[argument], "tandem_real((", "))");
      }
    }
  }

  /// Of `vload4`, `vstore_half`, `vloada_half3` and the like.
  [[nodiscard]] static unsigned elements_per_offset(std::string_view name) {
    unsigned lanes = 1;
    const std::size_t digit = std::min(name.find_first_of("123456789"), name.size());
    std::from_chars(name.data() + digit, name.data() + name.size(), lanes);
    return lanes == 3 && name.find("a_half") != std::string_view::npos ? 4 : lanes;
  }

  void wrap(const Node& node, const char* opening, const char* closing) {
    others_.push_back({node.tokens.begin, 0, opening});
    closing_.push_back({node.tokens.end, 0, closing});
  }

  const Text& text_;
  const Unit& unit_;
  const Tree& tree_;
  const PackedParameters& packed_;
  std::unordered_map<VariableId, std::string> virtual_names_;
  std::vector<Edit> closing_;
  std::vector<Edit> others_;
};

}  // namespace

std::string add_packing(const Text& text, const Unit& unit, const PackedParameters& packed,
                        std::vector<Edit>& edits) {
  PackedRewriter(text, unit, packed).run(edits);
  return packing_definitions(packed.positions.size());
}

}  // namespace tandem::analysis
