#include "icd/sampler.hpp"

namespace tandem::icd {
namespace {

// The engine's enumerators are in the order of OpenCL's constants.
static_assert(static_cast<int>(Sampler::Edge::mirrored_repeat) ==
              CL_ADDRESS_MIRRORED_REPEAT - CL_ADDRESS_NONE);
static_assert(static_cast<int>(Sampler::Filter::linear) == CL_FILTER_LINEAR - CL_FILTER_NEAREST);

Ref<SamplerObject> make_sampler(Context& context, cl_ulong normalized, cl_ulong edge,
                                cl_ulong filter) {
  require(context.device.member(context.device.best_for_images).has_images, CL_INVALID_OPERATION);
  require(normalized <= CL_TRUE && edge >= CL_ADDRESS_NONE && edge <= CL_ADDRESS_MIRRORED_REPEAT &&
              (filter == CL_FILTER_NEAREST || filter == CL_FILTER_LINEAR),
          CL_INVALID_VALUE);
  return Ref<SamplerObject>::make(
      context, Sampler{normalized == CL_TRUE, static_cast<Sampler::Edge>(edge - CL_ADDRESS_NONE),
                       static_cast<Sampler::Filter>(filter - CL_FILTER_NEAREST)});
}

cl_sampler create_sampler(cl_context context, cl_bool normalized, cl_addressing_mode edge,
                          cl_filter_mode filter) {
  return make_sampler(Context::from(context), normalized, edge, filter).hand_over();
}

cl_sampler create_sampler_with(cl_context handle, const cl_sampler_properties* list) {
  Context& context = Context::from(handle);
  std::array<cl_ulong, 3> values{CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST};
  auto properties = read_properties(list, CL_INVALID_VALUE, [&](auto name, auto value) {
    require(name >= CL_SAMPLER_NORMALIZED_COORDS && name <= CL_SAMPLER_FILTER_MODE,
            CL_INVALID_VALUE);
    values[name - CL_SAMPLER_NORMALIZED_COORDS] = value;
  });
  Ref<SamplerObject> sampler = make_sampler(context, values[0], values[1], values[2]);
  sampler->properties = std::move(properties);
  return sampler.hand_over();
}

Info sampler_info(cl_sampler handle, cl_sampler_info query) {
  const SamplerObject& object = SamplerObject::from(handle);
  switch (query) {
    case CL_SAMPLER_REFERENCE_COUNT:
      return info(object.references());
    case CL_SAMPLER_CONTEXT:
      return info(object.context->handle());
    case CL_SAMPLER_NORMALIZED_COORDS:
      return info(cl_bool{object.sampler.normalized_coordinates});
    case CL_SAMPLER_ADDRESSING_MODE:
      return info(CL_ADDRESS_NONE + static_cast<cl_uint>(object.sampler.edge));
    case CL_SAMPLER_FILTER_MODE:
      return info(CL_FILTER_NEAREST + static_cast<cl_uint>(object.sampler.filter));
    case CL_SAMPLER_PROPERTIES:
      return info(object.properties);
    default:
      throw Failure{CL_INVALID_VALUE};
  }
}

}  // namespace

void add_sampler_entries(cl_icd_dispatch& table) {
  table.clCreateSampler = entry<create_sampler>;
  table.clCreateSamplerWithProperties = entry<create_sampler_with>;
  table.clRetainSampler = entry<SamplerObject::retain>;
  table.clReleaseSampler = entry<SamplerObject::release>;
  table.clGetSamplerInfo = entry<sampler_info>;
}

}  // namespace tandem::icd
