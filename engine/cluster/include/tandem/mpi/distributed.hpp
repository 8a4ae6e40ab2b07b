#pragma once
#include <cstddef>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "tandem/array.hpp"
#include "tandem/mpi/cluster.hpp"

namespace tandem::cluster {
class DistributedState;
}

namespace tandem::mpi {

/// The part of `Distributed<T>` that does not depend on `T`.
class UntypedDistributed {
 public:
  using Access = UntypedArray::Access;

  UntypedDistributed(Cluster& ranks, HostType type, std::size_t count);
  [[nodiscard]] static UntypedDistributed scatter(Cluster& ranks, const Memory& values);
  [[nodiscard]] static UntypedDistributed join(Cluster& ranks, const Memory& block);
  /// Calls `allocate` on rank 0, for room for all the elements.
  void gather(Cluster& ranks, const std::function<void*()>& allocate) const;

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] Elements block() const;
  [[nodiscard]] std::shared_ptr<void> borrow(Access access) const;
  [[nodiscard]] Memory argument(Direction direction) const;
  [[nodiscard]] cluster::DistributedState& array_state() const;

 private:
  explicit UntypedDistributed(std::shared_ptr<cluster::DistributedState> array);

  std::shared_ptr<cluster::DistributedState> state_;
};

/// An array of which each rank holds one block, in rank order, on its devices as an Array is. A
/// launch fetches what it reads beyond the blocks, and may shift their boundaries. Making one is
/// collective; its methods and its destructor are not.
template <class T>
class Distributed {
  static_assert(std::is_trivially_copyable_v<T>, "elements must be trivially copyable");
  using Access = UntypedArray::Access;

 public:
  using value_type = T;

  /// Zeroed, in equal blocks.
  Distributed(Cluster& cluster, std::size_t count) : array_(cluster, host_type<T>, count) {}
  explicit Distributed(UntypedDistributed array) : array_(std::move(array)) {}

  Distributed(Distributed&&) noexcept = default;
  Distributed& operator=(Distributed&&) noexcept = default;

  /// On all ranks together.
  [[nodiscard]] std::size_t size() const { return array_.size(); }
  /// The elements that this rank holds, until the next launch or scan.
  [[nodiscard]] Elements block() const { return array_.block(); }

  // Views of this rank's block, as of an Array. While one lives, a launch on it is an error.

  [[nodiscard]] View<const T> read() const { return view<const T>(Access::read); }
  [[nodiscard]] View<T> write() { return view<T>(Access::write); }
  [[nodiscard]] View<T> overwrite() { return view<T>(Access::overwrite); }

  [[nodiscard]] const UntypedDistributed& untyped() const { return array_; }

 private:
  template <class Element>
  [[nodiscard]] View<Element> view(Access access) const {
    return {array_.borrow(access), block().end - block().begin};
  }

  UntypedDistributed array_;
};

/// Splits rank 0's values into equal blocks. The other ranks' are ignored, and may be empty.
template <detail::HostRange R>
[[nodiscard]] auto scatter(Cluster& cluster, const R& values) {
  using T = std::remove_const_t<detail::ElementOf<const R>>;
  return Distributed<T>(UntypedDistributed::scatter(cluster, tandem::in(values)));
}

/// Copies each rank's own block, of any length, into one array.
template <detail::HostRange R>
[[nodiscard]] auto join(Cluster& cluster, const R& block) {
  using T = std::remove_const_t<detail::ElementOf<const R>>;
  return Distributed<T>(UntypedDistributed::join(cluster, tandem::in(block)));
}

/// All the elements on rank 0, and none on the others.
template <class T>
[[nodiscard]] std::vector<T> gather(Cluster& cluster, const Distributed<T>& array) {
  std::vector<T> values;
  array.untyped().gather(cluster, [&] {
    values.resize(array.size());
    return values.data();
  });
  return values;
}

}  // namespace tandem::mpi

template <class T>
struct tandem::ArrayAdapter<tandem::mpi::Distributed<T>> {
  static Memory adapt(const mpi::Distributed<T>& array, Direction direction) {
    return array.untyped().argument(direction);
  }
};
