#include "program/variant_builder.hpp"

#include <utility>

#include "analysis/build_options.hpp"

namespace tandem::runtime {
namespace {

void build_variant(const VariantBuilder& builder, const analysis::KernelFacts& facts,
                   const analysis::Assumptions& offered, BuiltVariant& variant) {
  auto written = analysis::write_variant(*builder.text, facts, offered);
  if (!written || builder.machine->is_closing) return;
  const std::shared_ptr<Build> build = build_on(
      builder.context, written->source, builder.compiler_options, builder.machine->cache.get());
  BuiltKernel* const kernel = build->find(facts.name);
  if (!kernel || !kernel->rewritten) return;
  variant.assumptions = std::move(written->assumptions);
  variant.kernel = {build, kernel};
}

}  // namespace

void VariantBuilder::offer(Build& build, const std::shared_ptr<Machine>& machine,
                           const std::string& options) {
  const analysis::BuildOptions parsed = analysis::parse_build_options(options);
  if (!machine->optimises || !build.text || parsed.loosens_arithmetic()) return;
  const auto builder = std::make_shared<const VariantBuilder>(
      VariantBuilder{machine, build.context, build.text, parsed.for_compiler});
  for (BuiltKernel& kernel : build.kernels) {
    if (kernel.rewritten && !kernel.facts.prints && kernel.facts.obstacle.empty())
      kernel.variant_builder = builder;
  }
}

std::shared_ptr<const BuiltVariant> VariantBuilder::start(const analysis::KernelFacts& facts,
                                                          analysis::Assumptions offered) const {
  auto variant = std::make_shared<BuiltVariant>();
  const bool has_started = machine->optional_builds.start(
      [builder = *this, facts, offered = std::move(offered), variant] {
        try {
          build_variant(builder, facts, offered, *variant);
        } catch (const std::exception&) {
          variant->kernel = nullptr;  // The kernel goes on as it is.
        }
        variant->has_ended = true;
      });
  return has_started ? variant : nullptr;
}

}  // namespace tandem::runtime
