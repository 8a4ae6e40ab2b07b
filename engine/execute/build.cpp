#include "execute/build.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "platform/program.hpp"
#include "tandem/error.hpp"

namespace tandem::execute {
namespace {

constexpr int max_guess_rounds = 8;

BuiltKernel measure(const memory::Link& link, cl::Kernel handle, analysis::KernelFacts facts,
                    bool rewritten) {
  const cl::Device& device = link.device.handle;
  const std::size_t items = handle.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device);
  const std::uint64_t local_bytes = handle.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(device);
  return {std::move(facts), rewritten, std::move(handle), items, local_bytes};
}

cl::Kernel create_kernel(const cl::Program& program, const std::string& name) {
  try {
    return {program, name.c_str()};
  } catch (const cl::Error& error) {
    if (error.err() != CL_INVALID_KERNEL_NAME) throw;
    // PoCL renames its built-in functions by macro, and with them a kernel called `step` or `dot`.
    return {program, ("_cl_" + name).c_str()};
  }
}

/// The kernels in their rewritten form, or else nothing, with the reason in `obstacle`.
std::optional<std::vector<BuiltKernel>> build_rewritten(const memory::Link& link,
                                                        const std::string& source,
                                                        const std::string& options,
                                                        const platform::Cache* cache,
                                                        std::string& obstacle) {
  const platform::Device& device = link.device;
  analysis::Predefined predefined =
      analysis::predefined_macros(device.opencl_version, device.extensions, device.has_images);
  const auto target =
      device.info.kind == DeviceKind::cpu ? analysis::Target::cpu : analysis::Target::gpu;
  obstacle = "builds only in its original form";
  for (int round = 0; round < max_guess_rounds; ++round) {
    analysis::Analysis analysis = analysis::analyse(source, options, predefined, target);
    if (!analysis.failure.empty()) {
      obstacle = "could not be analysed (" + analysis.failure + ")";
      break;
    }
    try {
      const cl::Program program =
          platform::build(device, link.context, analysis.rewritten, analysis.options, cache);
      std::vector<BuiltKernel> kernels;
      for (analysis::KernelFacts& facts : analysis.kernels) {
        cl::Kernel handle = create_kernel(program, facts.name);
        kernels.push_back(measure(link, std::move(handle), std::move(facts), /*rewritten=*/true));
      }
      return kernels;
    } catch (const BuildError& error) {
      if (!analysis::correct_guesses(error.what(), predefined)) break;
    }
  }
  return std::nullopt;
}

Parameter ask_about_parameter(const cl::Kernel& kernel, cl_uint index) {
  using Kind = Parameter::Kind;
  std::string type = kernel.getArgInfo<CL_KERNEL_ARG_TYPE_NAME>(index);
  type.erase(std::min(type.find('*'), type.size()));
  Parameter parameter{.name = kernel.getArgInfo<CL_KERNEL_ARG_NAME>(index),
                      .type = analysis::builtin_type(type)};
  const auto space = kernel.getArgInfo<CL_KERNEL_ARG_ADDRESS_QUALIFIER>(index);
  if (type == "image2d_t" || type == "image3d_t") {
    parameter.kind = type == "image2d_t" ? Kind::image2d : Kind::image3d;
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
analysis::KernelFacts ask_about_kernel(const cl::Kernel& kernel, const cl::Device& device,
                                       const std::string& obstacle) {
  analysis::KernelFacts facts{.name = kernel.getInfo<CL_KERNEL_FUNCTION_NAME>(),
                              .sees_groups = true,
                              .prints = true,
                              .obstacle = obstacle};
  for (cl_uint i = 0, count = kernel.getInfo<CL_KERNEL_NUM_ARGS>(); i < count; ++i) {
    facts.parameters.push_back(ask_about_parameter(kernel, i));
    facts.usage.push_back({.synchronises = true});
  }
  const auto group = kernel.getWorkGroupInfo<CL_KERNEL_COMPILE_WORK_GROUP_SIZE>(device);
  if (group[0] != 0) facts.required_group = group;
  return facts;
}

}  // namespace

BuiltKernel* Build::find(std::string_view name) {
  for (BuiltKernel& kernel : kernels) {
    if (kernel.facts.name == name) return &kernel;
  }
  return nullptr;
}

std::shared_ptr<Build> build_on(const std::shared_ptr<memory::Link>& link,
                                const std::string& source, const std::string& options,
                                const platform::Cache* cache) {
  auto build = std::make_shared<Build>(Build{link});
  if (source.empty()) return build;
  std::string obstacle;
  if (auto kernels = build_rewritten(*link, source, options, cache, obstacle)) {
    build->kernels = std::move(*kernels);
    return build;
  }
  cl::Program original = platform::build(link->device, link->context, source,
                                         options + " -cl-kernel-arg-info", /*cache=*/nullptr);
  std::vector<cl::Kernel> handles;
  original.createKernels(&handles);
  for (const cl::Kernel& handle : handles) {
    build->kernels.push_back(measure(*link, handle,
                                     ask_about_kernel(handle, link->device.handle, obstacle),
                                     /*rewritten=*/false));
  }
  return build;
}

}  // namespace tandem::execute
