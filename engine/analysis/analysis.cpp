#include "analysis/analysis.hpp"

#include <system_error>

#include "analysis/facts.hpp"
#include "analysis/rewrite.hpp"

namespace tandem::analysis {
namespace {

Analysis analyse_text(Text text, const Guesses& guesses, const BuildOptions& options,
                      Target target) {
  const Unit unit = parse(text);
  Analysis result{kernel_facts(unit, text.words), guesses.guards(), options.for_compiler};
  const bool varies = guesses.concern_the_device();
  for (KernelFacts& kernel : result.kernels) kernel.varies_by_device = varies;
  rewrite(text, unit, result.kernels, target, result.rewritten);
  return result;
}

}  // namespace

Analysis analyse(std::string_view source, std::string_view options, const Predefined& predefined,
                 Target target) {
  try {
    const BuildOptions parsed = parse_build_options(options);
    Guesses guesses(predefined, parsed);
    try {
      return analyse_text(preprocess(source, parsed, guesses), guesses, parsed, target);
    } catch (const ErrorDirective&) {
      // A wrong guess may have led there, and only a build can tell.
      if (guesses.empty()) throw;
      return {.rewritten = guesses.guards() + "#error the source reaches an #error\n",
              .options = parsed.for_compiler};
    }
  } catch (const Unreadable& error) {
    return {.failure = error.what()};
  } catch (const std::system_error& error) {  // Windows refuses a file name that is not UTF-8.
    return {.failure = error.what()};
  }
}

}  // namespace tandem::analysis
