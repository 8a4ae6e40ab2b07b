#pragma once
#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "plan/fusion.hpp"
#include "queue/command.hpp"

namespace tandem::runtime {

/// Finds the sequences of launches that a program repeats, has them fused, and holds launches back
/// while they follow one. Not thread-safe.
///
/// A *run* is the longest sequence that the latest launches form. Runs are paths in a tree, which
/// counts where they end.
class Fuser {
 public:
  struct Tuning {
    /// A sequence is built once it has run this often, and could have saved this long in all.
    unsigned min_repeats = 3;
    double min_seconds = 50e-3;
    /// The most that holding the launches after one kernel may lose before it stops. It gains back
    /// what fusing saves, and `regret` times what those launches take while it does not hold them.
    double credit_seconds = 10e-3;
    double regret = 0.005;
    double max_hold_seconds = 1e-3;
  };

  /// A kernel with one `LaunchKey`.
  struct Form {
    LaunchKey key;
    bool is_examined = false;
    std::shared_ptr<const Fusible> launch;
    LaunchCost cost;
    bool is_narrow = false;  ///< See `Step::is_narrow`.
    bool starts_fusion = false;
  };

  /// Commands that were held, and now have to be queued in this order.
  struct Batch {
    std::vector<std::shared_ptr<Command>> commands;
    std::shared_ptr<Fusion> fusion;  ///< If there is one, it stands for the first of them.
  };

  explicit Fuser(Machine& machine) : machine_(machine), is_on_(machine.optimises) {}

  /// Null if the launch takes no part. One that is not `is_examined` has been seen once before.
  [[nodiscard]] std::shared_ptr<Form> form_of(const Command::Request& request);
  /// Extends the run, or starts another. True if the command, which is to have this number, is now
  /// held. A run is held only if it `may_hold` at its start.
  [[nodiscard]] bool follow(const std::shared_ptr<Command>& command, std::uint64_t number,
                            const std::shared_ptr<Form>& form, bool may_hold);
  void end_run() {
    if (at_) conclude();
  }
  /// Only if one of the first `count` commands is in it.
  void end_run_within(std::uint64_t count) {
    if (count > first_number_) end_run();
  }
  void end_run_if_overdue();

  [[nodiscard]] bool holds() const { return !held_.empty(); }
  [[nodiscard]] bool has_batch() const { return !batches_.empty(); }
  [[nodiscard]] Batch take_batch();
  /// Lets go of all kernels. Nothing may be held.
  void clear();

  Tuning tuning;

 private:
  struct Node {
    Node* parent = nullptr;
    std::shared_ptr<Form> form;
    std::vector<std::size_t> arrays;
    std::optional<Sequence> sequence;  ///< Empty if the launch cannot join those before it.
    std::list<Node> children;
    unsigned repeats = 0;  ///< Of the runs that ended here,
    double seconds = 0;    ///< and what fusing might have saved them.
    std::shared_ptr<Fusion> fusion;
    bool is_fused = false;
    bool leads_to_fused = false;
    double debt_seconds = 0;  ///< Only of a run's first node: see `Tuning::credit_seconds`.
  };

  struct Kernel {
    std::shared_ptr<KernelState> state;
    std::shared_ptr<const Signature> signature;  ///< Null if it cannot be fused.
    std::deque<std::shared_ptr<Form>> forms;
  };

  /// What a sequence takes as separate launches.
  struct Apart {
    double seconds = 0;
    bool is_measured = true;
  };

  /// Where one of the run's arrays lies.
  struct Place {
    memory::Bytes addresses;
    const memory::ArrayState* array = nullptr;
  };

  [[nodiscard]] bool is_resting();
  [[nodiscard]] Kernel* kernel_of(const std::shared_ptr<KernelState>& state);
  [[nodiscard]] bool number_arrays(std::span<const Argument> arguments);
  [[nodiscard]] Node* extend(Node& node, const std::shared_ptr<Form>& form,
                             std::span<const Argument> arguments);
  void release();
  void conclude();
  void adopt_build();
  [[nodiscard]] static Apart seconds_apart(const Node& last);

  Machine& machine_;
  const bool is_on_;
  std::unordered_map<const KernelState*, Kernel> kernels_;
  LaunchKey key_;
  Node root_;
  std::size_t nodes_ = 0;
  Node* building_ = nullptr;

  unsigned fruitless_ = 0;  ///< Launches since a run that fusing may gain from.
  unsigned skipped_ = 0;
  double rests_until_ = 0;

  // The run.
  Node* first_ = nullptr;
  Node* at_ = nullptr;
  std::uint64_t first_number_ = 0;
  std::vector<Place> places_;
  std::vector<std::size_t> arrays_;  ///< Of the latest launch.
  bool is_holding_ = false;
  Node* longest_fused_ = nullptr;  ///< That the held launches begin with.
  double held_since_ = 0;
  std::vector<std::shared_ptr<Command>> held_;
  std::deque<Batch> batches_;
};

}  // namespace tandem::runtime
