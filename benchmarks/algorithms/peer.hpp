#pragma once
// The libraries that the algorithms are measured against, each on one device.
#include <cstddef>
#include <functional>
#include <span>

#include "tandem/engine.hpp"

namespace bench {

enum class Algorithm { sum, scan, copy_if, sort };

/// `reset` restores the input, untimed. `fetch` leaves the last run's result on the host.
struct Peer {
  std::function<void()> reset = [] {};
  std::function<void()> run;
  std::function<void()> fetch = [] {};
};

/// A sum goes to `output[0]`, and `copy_if` keeps what is below `limit`. Unless the data is
/// `resident`, each run uploads and downloads it. Device memory is allocated beforehand either way.
template <class T>
Peer boost_compute(Algorithm algorithm, _cl_device_id* device, bool resident,
                   std::span<const T> input, std::span<T> output, T limit);

/// `c = a * b`, all `side` x `side`.
Peer clblast_gemm(_cl_device_id* device, bool resident, std::size_t side, std::span<const float> a,
                  std::span<const float> b, std::span<float> c);

}  // namespace bench
