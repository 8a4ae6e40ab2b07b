#pragma once
// Boost.Compute with Tandem: its functions, closures and lambdas in any algorithm, its algorithms
// on all devices, and its vectors as Arrays.
#include <boost/compute/closure.hpp>
#include <boost/compute/command_queue.hpp>
#include <boost/compute/container/vector.hpp>
#include <boost/compute/detail/meta_kernel.hpp>
#include <boost/compute/exception.hpp>
#include <boost/compute/function.hpp>
#include <boost/compute/lambda.hpp>
#include <cstddef>
#include <ios>
#include <limits>
#include <string>
#include <utility>

#include "tandem/array.hpp"
#include "tandem/engine.hpp"
#include "tandem/function.hpp"
#include "tandem/routine.hpp"

namespace tandem::detail {
struct AllDigits {};
}  // namespace tandem::detail

/// Boost.Compute writes six digits of a constant, and only a member can reach its stream.
template <>
inline boost::compute::detail::meta_kernel& boost::compute::detail::meta_kernel::operator<<(
    const meta_kernel_literal<tandem::detail::AllDigits>&) {
  m_source.precision(std::numeric_limits<double>::max_digits10);
  m_source << std::showpoint;
  return *this;
}

namespace tandem {
namespace detail {

/// Has Boost.Compute write a kernel that is one call of `function`, and takes that apart.
template <class... Arguments, class F>
Function transcribe(const F& function) {
  static_assert(sizeof...(Arguments) <= 3, "Boost.Compute's functions take up to three arguments");
  boost::compute::detail::meta_kernel kernel("transcript");
  kernel << boost::compute::detail::meta_kernel_literal<AllDigits>(AllDigits{});
  const char* const names[] = {"x", "y", "z"};
  [&]<std::size_t... k>(std::index_sequence<k...>) {
    kernel << function(kernel.var<Arguments>(names[k])...);
  }
  (std::index_sequence_for<Arguments...>());

  const std::string source = kernel.source();
  const std::size_t head = source.rfind("__kernel void transcript");
  const std::size_t body = source.find('{', head) + 1;
  return Function(source.substr(body, source.rfind('}') - body)).define(source.substr(0, head));
}

template <class F, class Result, class... Arguments>
Function transcribe_as(const F& function, const boost::compute::function<Result(Arguments...)>&) {
  return transcribe<Arguments...>(function);
}

}  // namespace detail

/// Functions, and those derived from them, such as `plus<int>`.
template <class F>
requires requires(const F& f) { detail::transcribe_as(f, f); }
struct FunctionAdapter<F> {
  static Function adapt(const F& function) { return detail::transcribe_as(function, function); }
};

template <class Result, class... Arguments, class Captures>
struct FunctionAdapter<boost::compute::closure<Result(Arguments...), Captures>> {
  static Function adapt(const boost::compute::closure<Result(Arguments...), Captures>& closure) {
    return detail::transcribe<Arguments...>(closure);
  }
};

/// A lambda's text does not depend on its arguments' types, nor on any that it does not use.
template <class Expression>
struct FunctionAdapter<boost::compute::lambda::expression<Expression>> {
  static Function adapt(const boost::compute::lambda::expression<Expression>& lambda) {
    return detail::transcribe<float, float>(lambda);
  }
};

namespace boost_compute {

/// A DevicePiece, with its handles as Boost.Compute objects.
class Piece {
 public:
  explicit Piece(DevicePiece& piece) : queue(piece.queue()), piece_(piece) {}

  [[nodiscard]] DevicePiece& plain() const { return piece_; }

  /// This `element` of the array passed at `position`, from 0. Only the piece's reach is there.
  template <class T>
  [[nodiscard]] boost::compute::buffer_iterator<T> at(std::size_t position,
                                                      std::size_t element) const {
    const DevicePointer array = piece_.array(position);
    return {boost::compute::buffer(array.buffer), (array.offset + element * sizeof(T)) / sizeof(T)};
  }
  /// The piece's part of a `per_item()` array.
  template <class T>
  [[nodiscard]] boost::compute::buffer_iterator<T> begin(std::size_t position) const {
    return at<T>(position, piece_.piece().begin[0]);
  }
  template <class T>
  [[nodiscard]] boost::compute::buffer_iterator<T> end(std::size_t position) const {
    return at<T>(position, piece_.piece().end[0]);
  }

  boost::compute::command_queue queue;

 private:
  DevicePiece& piece_;
};

/// Calls `work(boost_compute::Piece&)` for each piece. An `opencl_error` counts against that
/// device.
template <class Work>
[[nodiscard]] Routine routine(std::string name, Work work) {
#ifndef BOOST_COMPUTE_THREAD_SAFE
  static_assert(sizeof(Work) == 0,
                "Pieces run on several threads. Define BOOST_COMPUTE_THREAD_SAFE and "
                "BOOST_COMPUTE_HAVE_THREAD_LOCAL for the whole program.");
#endif
  Routine result;
  result.name = std::move(name);
  result.enqueue = [work = std::move(work)](DevicePiece& plain) {
    try {
      Piece piece(plain);
      work(piece);
    } catch (const boost::compute::opencl_error& error) {
      throw DeviceError(error.what());
    }
  };
  return result;
}

/// An engine on the devices of the caller's context.
[[nodiscard]] inline Engine engine_on(const boost::compute::context& context,
                                      const EngineOptions& options = {}) {
  return Engine(context.get(), options);
}

/// The vector's own buffer as an Array, once `queue` has finished with it. The engine must be on
/// its context. Call `settle` before using the vector again, and do not resize it meanwhile.
template <class T, class Allocator>
[[nodiscard]] Array<T> adopt(Engine& engine, boost::compute::vector<T, Allocator>& vector,
                             boost::compute::command_queue& queue) {
  queue.finish();
  return Array<T>(engine, vector.get_buffer().get(), vector.size());
}

}  // namespace boost_compute
}  // namespace tandem
