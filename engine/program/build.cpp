#include "program/build.hpp"

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>

#include "platform/program.hpp"
#include "platform/text.hpp"
#include "tandem/error.hpp"

namespace tandem::runtime {
namespace {

/// Each round corrects every wrong guess that it meets, so only nested ones take another.
constexpr int max_guess_rounds = 32;
/// PoCL renames its built-in functions by macro, and with them a kernel called `step` or `dot`.
constexpr std::string_view pocl_prefix = "_cl_";

/// `handle` is the general entry in `program`, or else the kernel in the user's own text.
BuiltKernel measure(const memory::DeviceContext& context, const cl::Program& program,
                    const cl::Kernel& handle, analysis::KernelFacts facts) {
  const cl::Device& device = context.device.handle;
  const bool rewritten = !facts.entries.empty();
  BuiltKernel kernel{std::move(facts), rewritten};
  const auto add_entry = [&](const cl::Kernel& entry) {
    kernel.entries.push_back({entry, entry.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device)});
  };
  // A specialised entry only saves time, so one that the driver refuses is left out.
  for (analysis::Entry& entry : std::exchange(kernel.facts.entries, {})) {
    if (entry.specialised) {
      const cl::Kernel created(clCreateKernel(program(), entry.name.c_str(), nullptr));
      if (created() == nullptr) continue;
      add_entry(created);
    }
    kernel.facts.entries.push_back(std::move(entry));
  }
  add_entry(handle);
  kernel.max_group_items = kernel.entries.back().max_group_items;
  kernel.own_local_bytes = handle.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(device);
  return kernel;
}

std::vector<std::string> kernel_names_of(const cl::Program& program) {
  return platform::split(program.getInfo<CL_PROGRAM_KERNEL_NAMES>(), ';');
}

/// The kernel, or nothing if the driver refuses just this one, with the reason in `build`. Throws
/// cl::Error if the fault may be the device's.
std::optional<cl::Kernel> try_kernel(Build& build, const cl::Program& program,
                                     const std::string& name) {
  try {
    return create_kernel(program, name);
  } catch (const cl::Error&) {
    // The status does not tell a kernel that needs too much from a lost device, but that would
    // fail this call too. A passing fault is over by the second try.
    (void)cl::CommandQueue(build.context->opencl.handle, build.context->device.handle);
  }
  try {
    return create_kernel(program, name);
  } catch (const cl::Error& error) {
    build.refusals[name] = platform::describe(error);
    return std::nullopt;
  }
}

/// An analysis whose guesses the device's compiler has confirmed, as far as it could.
struct Analysed {
  analysis::Analysis analysis;
  std::optional<cl::Program> program;  ///< The rewritten source, if it builds.
};

Analysed analyse_for(const memory::DeviceContext& context, const std::string& source,
                     const std::string& options, const platform::Cache* cache,
                     analysis::IncludedFiles* included,
                     const analysis::PackedParameters* packed = nullptr) {
  const platform::Device& device = context.device;
  analysis::Predefined predefined =
      analysis::predefined_macros(device.opencl_version, device.extensions, device.has_images);
  const analysis::Target target{device.info.kind == DeviceKind::cpu, device.address_bits, packed};
  for (int round = 0; round < max_guess_rounds; ++round) {
    Analysed result{analysis::analyse(source, options, predefined, target, included)};
    const analysis::Analysis& found = result.analysis;
    if (found.rewritten.empty()) return result;
    try {
      // Compilers warn of things in expanded text that they pass over in a macro.
      const cl::Program program =
          platform::build(device, context.opencl, found.rewritten, found.options + " -w", cache);
      if (!found.guesses.empty() &&
          analysis::correct_guesses(found.guesses, kernel_names_of(program), predefined)) {
        continue;
      }
      if (found.failure.empty()) result.program = program;
      return result;
    } catch (const BuildError&) {
      return result;  // The log for the user's own text will be of more use.
    }
  }
  throw BuildError(
      "error: the source is past a limit: its conditions on the compiler's macros "
      "nest more than 32 deep. Simplify them.");
}

/// The packed forms of one source's kernels on one device.
class PackedForms {
 public:
  PackedForms(const memory::DeviceContext& context, std::string source, std::string options,
              const platform::Cache* cache, std::shared_ptr<analysis::IncludedFiles> included)
      : context_(context),
        source_(std::move(source)),
        options_(std::move(options)),
        cache_(cache),
        included_(std::move(included)) {}

  PackedForm find(const std::string& kernel, const std::vector<unsigned>& arguments) {
    const std::lock_guard lock(mutex_);
    const std::pair key(kernel, arguments);
    if (const auto known = forms_.find(key); known != forms_.end()) return known->second;
    try {
      return forms_[key] = build(kernel, arguments);
    } catch (const cl::Error& error) {
      return {.obstacle = "of a fault in the driver (" + platform::describe(error) + ")"};
    }
  }

 private:
  [[nodiscard]] PackedForm build(const std::string& name,
                                 const std::vector<unsigned>& arguments) const {
    if (context_.device.address_bits < 64) return {.obstacle = "the device has 32-bit addresses"};
    const bool is_modern = options_.find("-cl-std=CL2") != std::string::npos ||
                           options_.find("-cl-std=CL3") != std::string::npos;
    const analysis::PackedParameters packed{name, arguments, is_modern};
    auto [found, program] =
        analyse_for(context_, source_, options_, cache_, included_.get(), &packed);
    if (!found.failure.empty()) return {.obstacle = found.failure};
    if (!program) return {.obstacle = "the device's compiler refuses that form of the kernel"};
    const auto facts = std::ranges::find(found.kernels, name, &analysis::KernelFacts::name);
    auto kernel = std::make_shared<BuiltKernel>(
        measure(context_, *program, create_kernel(*program, name), std::move(*facts)));
    kernel->packed_arguments = arguments;
    return {std::move(kernel)};
  }

  const memory::DeviceContext& context_;
  const std::string source_;
  const std::string options_;
  const platform::Cache* const cache_;
  const std::shared_ptr<analysis::IncludedFiles> included_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::vector<unsigned>>, PackedForm> forms_;
};

Parameter ask_about_parameter(const cl::Kernel& kernel, cl_uint index) {
  using Kind = Parameter::Kind;
  std::string type = kernel.getArgInfo<CL_KERNEL_ARG_TYPE_NAME>(index);
  const bool is_pointer = type.find('*') != std::string::npos;
  type.erase(std::min(type.find('*'), type.size()));
  Parameter parameter{.name = kernel.getArgInfo<CL_KERNEL_ARG_NAME>(index),
                      .type = analysis::builtin_type(type)};
  const auto space = kernel.getArgInfo<CL_KERNEL_ARG_ADDRESS_QUALIFIER>(index);
  if (type.starts_with("image") && type.ends_with("_t") && !is_pointer) {
    parameter.kind = type == "image2d_t"   ? Kind::image2d
                     : type == "image3d_t" ? Kind::image3d
                                           : Kind::other_image;
    parameter.read_only =
        kernel.getArgInfo<CL_KERNEL_ARG_ACCESS_QUALIFIER>(index) == CL_KERNEL_ARG_ACCESS_READ_ONLY;
  } else if (type == "sampler_t") {
    parameter.kind = Kind::sampler;
  } else if (space == CL_KERNEL_ARG_ADDRESS_GLOBAL) {
    parameter.kind = Kind::global;
  } else if (space == CL_KERNEL_ARG_ADDRESS_CONSTANT) {
    parameter.kind = Kind::constant;
    parameter.read_only = true;
  } else if (space == CL_KERNEL_ARG_ADDRESS_LOCAL) {
    parameter.kind = Kind::local;
  }
  return parameter;
}

/// What the driver can say of a kernel, with the worst assumed of the rest.
analysis::KernelFacts ask_about_kernel(const cl::Kernel& kernel, const std::string& name,
                                       const cl::Device& device, const std::string& obstacle) {
  analysis::KernelFacts facts{
      .name = name, .sees_groups = true, .prints = true, .obstacle = obstacle};
  for (cl_uint i = 0, count = kernel.getInfo<CL_KERNEL_NUM_ARGS>(); i < count; ++i) {
    facts.parameters.push_back(ask_about_parameter(kernel, i));
    facts.usage.push_back({.synchronises = true});
  }
  const auto group = kernel.getWorkGroupInfo<CL_KERNEL_COMPILE_WORK_GROUP_SIZE>(device);
  if (group[0] != 0) facts.required_group = group;
  return facts;
}

}  // namespace

cl::Kernel create_kernel(const cl::Program& program, const std::string& name) {
  try {
    return {program, name.c_str()};
  } catch (const cl::Error& error) {
    if (error.err() != CL_INVALID_KERNEL_NAME) throw;
    return {program, (std::string(pocl_prefix) + name).c_str()};
  }
}

BuiltKernel* Build::find(std::string_view name) {
  for (BuiltKernel& kernel : kernels) {
    if (kernel.facts.name == name) return &kernel;
  }
  return nullptr;
}

std::shared_ptr<Build> build_on(const std::shared_ptr<memory::DeviceContext>& context,
                                const std::string& source, const std::string& options,
                                const platform::Cache* cache, const OwnBuild& own,
                                const std::shared_ptr<analysis::IncludedFiles>& included) {
  auto build = std::make_shared<Build>(Build{context});
  if (source.empty()) return build;
  auto [found, rewritten] = own.obstacle.empty()
                                ? analyse_for(*context, source, options, cache, included.get())
                                : Analysed{};
  if (found.refused && !own.build) throw BuildError("error: " + found.failure);
  if (rewritten) {
    build->text = std::move(found.text);
    build->packed_form =
        std::bind_front(&PackedForms::find,
                        std::make_shared<PackedForms>(*context, source, options, cache, included));
    for (analysis::KernelFacts& facts : found.kernels) {
      if (auto handle = try_kernel(*build, *rewritten, facts.name))
        build->kernels.push_back(measure(*context, *rewritten, *handle, std::move(facts)));
    }
    // Only the user's own text can show whether it has warnings.
    if (build->refusals.empty() && !found.warnings_are_errors) return build;
  }

  const cl::Program original =
      own.build
          ? own.build(*context)
          : platform::build(context->device, context->opencl, found.original,
                            found.original_options + " -cl-kernel-arg-info", /*cache=*/nullptr);
  const std::string obstacle = !own.obstacle.empty() ? own.obstacle
                               : found.failure.empty()
                                   ? "builds only in its original form"
                                   : "could not be analysed (" + found.failure + ")";
  for (const std::string& listed : kernel_names_of(original)) {
    const std::string name =
        listed.substr(listed.starts_with(pocl_prefix) ? pocl_prefix.size() : 0);
    if (build->find(name)) continue;
    if (const auto handle = try_kernel(*build, original, name)) {
      build->refusals.erase(name);
      build->kernels.push_back(
          measure(*context, original, *handle,
                  ask_about_kernel(*handle, name, context->device.handle, obstacle)));
    }
  }
  return build;
}

}  // namespace tandem::runtime
