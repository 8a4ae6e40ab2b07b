#pragma once
// Routines written with OpenCL-CLHPP. Set its CL_HPP_ macros before including this.
#include <CL/opencl.hpp>
#include <cstddef>
#include <string>
#include <utility>

#include "tandem/error.hpp"
#include "tandem/routine.hpp"

namespace tandem::clhpp {

/// A DevicePiece, with its handles as CLHPP objects.
class Piece {
 public:
  explicit Piece(DevicePiece& piece) : piece_(piece) {}

  [[nodiscard]] DevicePiece& plain() const { return piece_; }
  /// Its items in one dimension are `[begin, end)`.
  [[nodiscard]] std::size_t begin(unsigned dimension = 0) const {
    return piece_.piece().begin[dimension];
  }
  [[nodiscard]] std::size_t end(unsigned dimension = 0) const {
    return piece_.piece().end[dimension];
  }

  [[nodiscard]] cl::CommandQueue queue() const {
    return cl::CommandQueue(piece_.queue(), /*retainObject=*/true);
  }
  /// Holds the piece's reach of the array passed at this position, from 0.
  [[nodiscard]] cl::Buffer buffer(std::size_t position) const {
    return cl::Buffer(piece_.array(position).buffer, /*retainObject=*/true);
  }
  /// Which element of that buffer is this `element` of the array.
  template <class T>
  [[nodiscard]] std::size_t index(std::size_t position, std::size_t element) const {
    return (piece_.array(position).offset + element * sizeof(T)) / sizeof(T);
  }

 private:
  DevicePiece& piece_;
};

/// Calls `work(const clhpp::Piece&)` for each piece. A `cl::Error` counts against that device.
template <class Work>
[[nodiscard]] Routine routine(std::string name, Work work) {
  Routine result;
  result.name = std::move(name);
  result.enqueue = [work = std::move(work)](DevicePiece& piece) {
#ifdef CL_HPP_ENABLE_EXCEPTIONS
    try {
      work(Piece(piece));
    } catch (const cl::Error& error) {
      throw DeviceError(error.what() + (" failed with status " + std::to_string(error.err())));
    }
#else
    work(Piece(piece));
#endif
  };
  return result;
}

}  // namespace tandem::clhpp
