#pragma once
#include <mutex>

#include "icd/context.hpp"
#include "icd/recipe.hpp"

namespace tandem::icd {

struct Program : Object<Program, _cl_program, CL_INVALID_PROGRAM> {
  /// What the latest build, compilation or link has left. It does not change.
  struct Result {
    cl_build_status status = CL_BUILD_NONE;
    std::string options;
    std::string log;
    Recipe recipe;
    std::shared_ptr<runtime::ProgramState> executable;
  };

  explicit Program(Context& in) : context(in) {}

  [[nodiscard]] std::shared_ptr<const Result> result();
  /// The executable as a member's driver builds it from the unchanged source, which alone can
  /// describe its kernels as they were written.
  [[nodiscard]] cl::Program unchanged(const memory::DeviceContext& member);

  const Ref<Context> context;
  // It was made from one of these two, or else by a link.
  std::optional<std::string> source;
  std::optional<Recipe> loaded;
  std::atomic<unsigned> kernels = 0;

  std::mutex mutex;  ///< Guards the rest.
  std::shared_ptr<const Result> latest = std::make_shared<Result>();
  cl::Program built_unchanged;
  std::optional<std::string> binary;  ///< Kept, so that its size does not change between queries.
};

}  // namespace tandem::icd
