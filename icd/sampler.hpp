#pragma once
#include "icd/context.hpp"

namespace tandem::icd {

struct SamplerObject : Object<SamplerObject, _cl_sampler, CL_INVALID_SAMPLER> {
  SamplerObject(Context& in, Sampler as) : context(in), sampler(as) {}

  const Ref<Context> context;
  const Sampler sampler;
  std::vector<cl_sampler_properties> properties;
};

}  // namespace tandem::icd
