#include "analysis/analysis.hpp"

#include <new>

#include "analysis/facts.hpp"
#include "analysis/hazards.hpp"
#include "analysis/rewrite.hpp"

namespace tandem::analysis {
namespace {

void analyse_into(Analysis& result, std::string_view source, const BuildOptions& options,
                  Guesses& guesses, Target target, IncludedFiles* included) {
  Text text = preprocess(source, options, guesses, included);
  result.original = std::move(text.original);
  check_nesting(text);
  if (!options.obstacle.empty()) throw Unreadable(options.obstacle);
  check_recursion(text);
  if (!text.fault.empty()) throw Unreadable(text.fault);

  const Unit unit = parse(text);
  std::vector<KernelFacts> kernels = kernel_facts(unit, text);
  for (KernelFacts& kernel : kernels) kernel.varies_by_device = guesses.concern_the_device();
  std::string rewritten;
  rewrite(text, unit, kernels, target, rewritten);
  if (text.tokens.size() <= Text::max_kept_tokens)
    result.text = std::make_shared<const Text>(std::move(text));
  result.kernels = std::move(kernels);
  result.rewritten = std::move(rewritten);
}

}  // namespace

Analysis analyse(std::string_view source, std::string_view options, const Predefined& predefined,
                 Target target, IncludedFiles* included) {
  const BuildOptions parsed = parse_build_options(options);
  Analysis result{.options = parsed.for_compiler,
                  .original_options = parsed.for_original,
                  .warnings_are_errors = parsed.warnings_are_errors};
  Guesses guesses(predefined, parsed);
  try {
    analyse_into(result, source, parsed, guesses, target, included);
  } catch (const Unreadable& error) {
    result.failure = error.what();
  } catch (const OverLimit& error) {
    result.failure = error.what();
    result.refused = true;
    // A compiler can take a second to start, which the guards of headers are not worth.
    if (!guesses.concern_the_device()) return result;
  } catch (const Refused& error) {
    result.failure = error.what();
    result.refused = true;
  } catch (const std::bad_alloc&) {
    return {.failure = "there is too little memory to read the source", .refused = true};
  }
  result.guesses = guesses.made();
  result.varies_by_device = guesses.concern_the_device();
  result.rewritten = guesses.checked(std::move(result.rewritten));
  return result;
}

}  // namespace tandem::analysis
