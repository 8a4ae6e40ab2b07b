#include "algorithms/clblast.hpp"

#include <fmt/format.h>

#include <type_traits>

#include "platform/system.hpp"
#include "tandem/error.hpp"

namespace tandem::algorithms {
namespace {

#ifdef _WIN32
constexpr const char* clblast_library = "clblast.dll";
#else
constexpr const char* clblast_library = "libclblast.so.1";
#endif

template <class Pointer>
Pointer clblast_function(const char* name) {
  const platform::LoadedFunction found = platform::load_function(clblast_library, name);
  if (found.address == nullptr) {
    throw DeviceError(fmt::format(
        "gemm needs CLBlast, but {} could not be loaded from {} ({}). Install CLBlast where the "
        "system finds libraries: on Debian and Ubuntu, it is the package libclblast1.",
        name, clblast_library, found.error));
  }
  return reinterpret_cast<Pointer>(found.address);
}

}  // namespace

template <class T>
const ClblastGemm<T>& ClblastGemm<T>::load() {
  constexpr bool single = std::is_same_v<T, float>;
  static const ClblastGemm functions{
      clblast_function<decltype(temp_buffer_size)>(single ? "CLBlastSGemmTempBufferSize"
                                                          : "CLBlastDGemmTempBufferSize"),
      clblast_function<decltype(multiply)>(single ? "CLBlastSgemmWithTempBuffer"
                                                  : "CLBlastDgemmWithTempBuffer")};
  return functions;
}

template struct ClblastGemm<float>;
template struct ClblastGemm<double>;

}  // namespace tandem::algorithms
