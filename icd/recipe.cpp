#include "icd/recipe.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "icd/records.hpp"
#include "platform/text.hpp"

namespace tandem::icd {

// NOLINTBEGIN(misc-use-internal-linkage): the JSON library finds them by their arguments.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recipe::Unit, source, options, headers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recipe, type, units, is_linked, link_options)
// NOLINTEND(misc-use-internal-linkage)

namespace {

constexpr std::string_view binary_mark = "Tandem program 1\n";

/// A program believes what the device says of its extensions, and passes data to suit. So a member
/// that lacks one has to take the same branch of an `#ifdef`, and sit out if it cannot build that.
std::vector<std::string> extensions_to_claim(const VirtualDevice& device,
                                             const platform::Device& member,
                                             const Recipe::Unit& unit) {
  std::vector<std::string> names = device.extensions;
  std::erase_if(names, [&](const std::string& name) {
    return std::ranges::count(member.extensions, name) != 0 ||
           !platform::mentions(unit.source, {name, "include"});
  });
  return names;
}

std::string options_for(const VirtualDevice& device, const platform::Device& member,
                        const Recipe::Unit& unit) {
  std::string options = unit.options;
  for (const std::string& name : extensions_to_claim(device, member, unit)) options += " -D" + name;
  return options;
}

/// For a driver's own preprocessor, which may undo an option that names an extension.
std::string source_for(const VirtualDevice& device, const platform::Device& member,
                       const Recipe::Unit& unit) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string text;
  for (const std::string& name : extensions_to_claim(device, member, unit))
    text += "#define " + name + " 1\n#line 1\n";
  return text.append(unit.source,
                     unit.source.starts_with(byte_order_mark) ? byte_order_mark.size() : 0) +
         "\n";
}

/// PoCL keeps argument info if there are no options at all, and drops it if they are empty.
const char* text_or_null(const std::string& options) {
  return options.empty() ? nullptr : options.c_str();
}

/// One source that means the same as the units linked, if it builds. Only macros could carry over
/// from one unit to the next unnoticed: two declarations that clash are an error.
std::optional<Recipe::Unit> as_one_unit(const Recipe& recipe) {
  if (!recipe.is_linked) return recipe.units.front();
  Recipe::Unit joined{"/* linked */", recipe.units.front().options};
  for (const Recipe::Unit& unit : recipe.units) {
    const bool leaks =
        &unit != &recipe.units.back() &&
        platform::mentions(unit.source, {"define", "undef", "include", "fp_contract"});
    if (leaks || !unit.headers.empty() || unit.options != joined.options) return std::nullopt;
    joined.source += "\n\n#line 1\n" + unit.source;
  }
  return platform::trimmed(recipe.link_options).empty() ? std::optional(joined) : std::nullopt;
}

/// Code for GPUs often leaves out barriers between items that run in lockstep there, and marks
/// their memory `volatile` instead. That is a race, which another kind of device would lose.
bool may_rely_on_lockstep(const VirtualDevice& device, std::string source) {
  const platform::Device& best = device.member(device.best);
  const bool has_unlike_member = std::ranges::any_of(device.ranking, [&](std::size_t d) {
    return !device.member(d).claims_gpu || device.member(d).info.vendor != best.info.vendor;
  });
  if (!best.claims_gpu || !has_unlike_member) return false;
  std::erase_if(source, [](char c) { return c == '_' || c == ' ' || c == '\t'; });
  return platform::mentions(source, {"volatilelocal", "localvolatile"});
}

DriverBuild with_log(cl::Program program, cl_int status, const cl::Device& device) {
  std::string log = program() ? program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device) : "";
  return {std::move(program), status, std::move(log)};
}

/// Nothing if the unit includes no files, or cannot be read.
std::optional<analysis::Analysis> read_includes(const VirtualDevice& device,
                                                const Recipe::Unit& unit,
                                                analysis::IncludedFiles* included) {
  if (!unit.headers.empty() || !platform::mentions(unit.source + unit.options, {"include"}))
    return std::nullopt;
  const platform::Device& best = device.member(device.best);
  analysis::Analysis found = analysis::analyse(
      unit.source, unit.options,
      analysis::predefined_macros(best.opencl_version, device.extensions, best.has_images), {},
      included);
  return found.refused ? std::nullopt : std::optional(std::move(found));
}

}  // namespace

Recipe self_contained(const VirtualDevice& device, Recipe recipe,
                      const runtime::ProgramState* executable) {
  for (Recipe::Unit& unit : recipe.units) {
    if (auto found =
            read_includes(device, unit, executable ? &executable->included_files() : nullptr))
      unit = {std::move(found->original), std::move(found->original_options)};
  }
  return recipe;
}

void fix_includes(const VirtualDevice& device, Recipe::Unit& unit) {
  auto found = read_includes(device, unit, nullptr);
  if (found && found->failure.empty() && !found->varies_by_device)
    unit = {std::move(found->original), std::move(found->original_options)};
}

std::string to_binary(const Recipe& recipe) {
  std::string binary(binary_mark);
  nlohmann::json::to_cbor(nlohmann::json(recipe), binary);
  return binary;
}

std::optional<Recipe> from_binary(std::string_view binary) {
  if (!binary.starts_with(binary_mark)) return std::nullopt;
  try {
    auto recipe = nlohmann::json::from_cbor(binary.substr(binary_mark.size()), /*strict=*/false)
                      .get<Recipe>();
    return recipe.units.empty() ? std::nullopt : std::optional(std::move(recipe));
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

DriverBuild build_unchanged(const VirtualDevice& device, const memory::DeviceContext& context,
                            const Recipe& recipe, bool for_engine) {
  const cl::Device& member = context.device.handle;
  std::string added = for_engine ? " -cl-kernel-arg-info" : "";
  if (for_engine && context.opencl.build_options) added += *context.opencl.build_options;
  std::vector<cl::Program> objects;
  for (const Recipe::Unit& unit : recipe.units) {
    const std::string options = unit.options + added;
    const cl::Program program(context.opencl.handle, source_for(device, context.device, unit));
    if (!recipe.is_linked)
      return with_log(
          program, clBuildProgram(program(), 1, &member(), text_or_null(options), nullptr, nullptr),
          member);

    std::vector<cl::Program> headers;
    std::vector<const char*> names;
    for (const auto& [name, text] : unit.headers) {
      headers.emplace_back(context.opencl.handle, text + "\n");
      names.push_back(name.c_str());
    }
    const cl_int status = clCompileProgram(
        program(), 1, &member(), options.c_str(), static_cast<cl_uint>(names.size()),
        headers.empty() ? nullptr : &headers.front()(), names.empty() ? nullptr : names.data(),
        nullptr, nullptr);
    if (status != CL_SUCCESS || recipe.type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT)
      return with_log(program, status, member);
    objects.push_back(program);
  }
  // OpenCL has that option only for the compiler, but PoCL needs it again here.
  const bool repeats = for_engine && platform::is_pocl(context.device.claims);
  const std::string options = recipe.link_options + (repeats ? " -cl-kernel-arg-info" : "");
  cl_int status = CL_SUCCESS;
  cl::Program linked(clLinkProgram(context.opencl.handle(), 1, &member(), text_or_null(options),
                                   static_cast<cl_uint>(objects.size()), &objects.front()(),
                                   nullptr, nullptr, &status));
  return with_log(std::move(linked), status, member);
}

std::shared_ptr<runtime::ProgramState> build_in_engine(const VirtualDevice& device,
                                                       const Recipe& recipe) {
  runtime::OwnBuild own{[&device, recipe](const memory::DeviceContext& context) {
    DriverBuild built = build_unchanged(device, context, recipe, /*for_engine=*/true);
    if (built.status == CL_OUT_OF_RESOURCES || built.status == CL_OUT_OF_HOST_MEMORY)
      throw cl::Error(built.status, "clBuildProgram");
    if (built.status != CL_SUCCESS) throw BuildError(built.log);
    return std::move(built.program);
  }};
  const std::optional<Recipe::Unit> unit = as_one_unit(recipe);
  if (!unit) own.obstacle = "was linked from sources that Tandem cannot join";
  if (unit && may_rely_on_lockstep(device, unit->source))
    own.obstacle = "is in a source with volatile __local memory, and may rely on a GPU's lockstep";
  std::vector<std::string> options;
  for (const runtime::DeviceState& member : device.machine().devices)
    options.push_back(unit ? options_for(device, member.device(), *unit) : "");

  auto program = device.state.find_program(unit ? unit->source + "\n" : to_binary(recipe),
                                           std::move(options), std::move(own));
  // Some programs build dozens of sources and run a few, and an exit has to wait for every build.
  // So the other members build ahead only while they keep up, and else at a kernel's first launch.
  if (!device.records->is_building()) program->build_somewhere();
  // A kernel's limits are that member's.
  if (!device.machine().holds_back(device.best)) program->start(device.best);
  program->wait(device.best);
  program->build_somewhere();
  device.records->add(program);
  return program;
}

}  // namespace tandem::icd
