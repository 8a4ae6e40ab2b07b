#pragma once
// Programs of queued commands that check themselves, whether or not their commands fail.
#include <array>
#include <atomic>
#include <memory>
#include <random>

#include "machines/rig.hpp"

namespace machines {

/// Draws by remainder, since the standard's distributions differ between libraries.
class Dice {
 public:
  explicit Dice(unsigned seed) : bits_(seed) {}
  std::size_t below(std::size_t bound) { return bits_() % bound; }
  template <class Choices>
  auto one_of(const Choices& choices) {
    return choices[below(std::size(choices))];
  }

 private:
  std::mt19937 bits_;
};

/// An Array or a host range of a Script, or one half of it.
struct Part {
  enum Store { a, b, c, range, other_range };
  enum Share { all, low, high };

  Part(Store of, Share which = all) : store(of), share(which) {}
  [[nodiscard]] bool is_array() const { return store < range; }

  Store store;
  Share share;
};

/// Three Arrays and two host ranges, each with a twin on which every command is done at once.
class Script {
 public:
  static constexpr std::size_t default_length = 4096;

  /// Returns once every device has built the kernels. `length` is a multiple of 256.
  explicit Script(tandem::Engine& engine, std::size_t length = default_length);
  Script(const Script&) = delete;
  Script& operator=(const Script&) = delete;
  ~Script();

  // The kernels of steps.cl, a copy, and a view. After one of them has thrown, the program has seen
  // an error and may be given any values, so they do nothing until `check`.
  void advance(Part values);
  void blend(Part from, Part to);
  void select(Part from, Part to);
  void brighten(Part from, Part to);
  void copy(Part from, Part to);
  void look(Part part);
  /// One of those, on any parts.
  void draw_command(Dice& dice);

  /// Waits for every command. Fails the test if an element differs from its twin with no error to
  /// say so, or if a command was cancelled with sound inputs. Returns the errors, and leaves every
  /// element valid again.
  std::vector<std::string> check();
  /// Repeats `round` until all its launches follow a plan. False if they do not soon.
  bool warm_up(const std::function<void(Script&)>& round);
  /// How many launches have followed a plan, up to the last `check`.
  [[nodiscard]] std::size_t repeated() const { return repeated_; }

  tandem::RunOptions options;
  bool blocking = false;   ///< Launches use `run`.
  bool callbacks = false;  ///< Every queued command has one.

 private:
  struct Call {
    std::vector<Part> reads;
    Part writes;
    bool is_launch = true;
    std::function<tandem::Report()> outcome;
  };
  /// For each half of each store: the last command that should have written it has failed.
  using Spoilt = std::array<std::array<bool, 2>, 5>;

  template <class... Arguments>
  void launch(Call call, const char* kernel, const tandem::Grid& grid, Arguments... arguments);
  void record(Call call, const tandem::Event& event);
  void check_calls(Spoilt& spoilt);
  void check_half(Part half, bool is_spoilt);
  [[nodiscard]] std::span<std::uint32_t> span_of(Values& values, Part part) const;
  [[nodiscard]] std::span<std::uint32_t> twin(Part part);
  [[nodiscard]] tandem::ArraySpan<std::uint32_t> array(Part part);
  [[nodiscard]] tandem::Memory argument(Part part, tandem::Direction direction);

  tandem::Engine& engine_;
  const tandem::Program program_;
  const std::size_t length_;
  std::array<Values, 5> twins_;
  std::vector<tandem::Array<std::uint32_t>> arrays_;
  std::array<Values, 2> ranges_;
  std::vector<Call> calls_;
  std::vector<std::string> errors_;
  const std::shared_ptr<std::atomic<int>> callbacks_due_ = std::make_shared<std::atomic<int>>(0);
  std::size_t repeated_ = 0;
  std::size_t measured_ = 0;
};

}  // namespace machines
