#pragma once
// The part of CLBlast's C API that gemm calls. The library is opened at first use, so that Tandem
// builds and starts without it.
#include <cstddef>

#include "platform/opencl.hpp"

namespace tandem::algorithms {

template <class T>
struct ClblastGemm {
  static constexpr int row_major = 101;
  static constexpr int not_transposed = 111;

  /// `CLBlastSGemmTempBufferSize`, or the same with a D. Both functions return 0 on success.
  int (*temp_buffer_size)(int layout, int a_transpose, int b_transpose, std::size_t m,
                          std::size_t n, std::size_t k, std::size_t a_offset, std::size_t a_pitch,
                          std::size_t b_offset, std::size_t b_pitch, std::size_t c_offset,
                          std::size_t c_pitch, cl_command_queue* queue, std::size_t* bytes);
  /// `CLBlastSgemmWithTempBuffer`.
  int (*multiply)(int layout, int a_transpose, int b_transpose, std::size_t m, std::size_t n,
                  std::size_t k, T alpha, cl_mem a, std::size_t a_offset, std::size_t a_pitch,
                  cl_mem b, std::size_t b_offset, std::size_t b_pitch, T beta, cl_mem c,
                  std::size_t c_offset, std::size_t c_pitch, cl_command_queue* queue,
                  cl_event* event, cl_mem temp_buffer);

  /// For `float` or `double`. Throws DeviceError if CLBlast is not installed.
  [[nodiscard]] static const ClblastGemm& load();
};

}  // namespace tandem::algorithms
