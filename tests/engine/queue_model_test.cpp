// Random programs of launches, copies and views, against the same program on plain vectors.
#include <array>
#include <random>

#include "engine/fixture.hpp"

namespace tandem::test {
namespace {

TANDEM_TEST_ON_BOTH_PATHS(RandomPrograms);

/// Three Arrays and one range, each with a twin that the host keeps up to date at once.
class RandomProgram {
 public:
  RandomProgram(Engine& engine, unsigned seed) : engine_(engine), random_(seed) {
    for (std::vector<int>& twin : twins_) twin = counting(length, static_cast<int>(random_() % 99));
    for (int i = 0; i < 3; ++i) arrays_.emplace_back(engine, twins_[i]);
    range_ = twins_[3];
  }

  void take_step() {
    // Few sizes and options, so that launches come often enough to be repeated from a plan.
    const std::size_t count = random_() % 2 == 0 ? length : length / 2;
    const Span from = some_span(count);
    Span to = some_span(count);
    while (to.which == from.which && to.first == from.first) to = some_span(count);
    const RunOptions& options = options_[random_() % 8 < 6 ? usual_options_ : random_() % 4];
    const std::span source = twin(from);
    const std::span target = twin(to);
    const int n = static_cast<int>(count);
    switch (random_() % 8) {
      case 0:
        engine_.enqueue_copy(argument(from, Direction::in), argument(to, Direction::out));
        std::ranges::copy(source, target.begin());
        break;
      case 1:
        return view(to);
      case 2:
        engine_.run(evens_, options, Grid{count}, argument(to, Direction::out), n);
        for (int i = 0; i < n; i += 2) target[i] = n;
        break;
      case 3:
      case 4:
        engine_.enqueue(look_up_, options, Grid{count}, argument(from, Direction::in),
                        argument(to, Direction::inout), n);
        for (int& value : target) value = source[static_cast<unsigned>(value) % n];
        break;
      default:
        engine_.enqueue(smooth_, options, Grid{count}, argument(from, Direction::in),
                        argument(to, Direction::out), n);
        for (int i = 0; i < n; ++i)
          target[i] =
              (source[std::max(i - 1, 0)] + source[i] + source[std::min(i + 1, n - 1)]) % 1009;
    }
  }

  void check_all() {
    engine_.finish();
    for (int i = 0; i < 3; ++i) ASSERT_TRUE(same(arrays_[i].read(), twins_[i])) << "Array " << i;
    ASSERT_TRUE(same(range_, twins_[3]));
  }

 private:
  static constexpr std::size_t length = 2048;

  struct Span {
    std::size_t which;
    std::size_t first;
    std::size_t count;
  };

  Span some_span(std::size_t count) {
    return {random_() % 4, count == length ? 0 : random_() % 2 * count, count};
  }
  std::span<int> twin(Span span) {
    return std::span(twins_[span.which]).subspan(span.first, span.count);
  }
  Memory argument(Span span, Direction direction) {
    Memory memory = span.which < 3 ? inout(arrays_[span.which].subspan(span.first, span.count))
                                   : inout(std::span(range_).subspan(span.first, span.count));
    memory.direction = direction;
    return memory;
  }

  void view(Span span) {
    if (span.which == 3) return;
    const ArraySpan<int> part = arrays_[span.which].subspan(span.first, span.count);
    ASSERT_TRUE(same(part.read(), twin(span)));
    const std::size_t i = random_() % span.count;
    if (random_() % 2 == 0) part.subspan(i, 1).overwrite()[0] = twin(span)[i] = 500;
  }

  Engine& engine_;
  std::mt19937 random_;
  const std::array<RunOptions, 4> options_{{{}, {.device = 0}, {.device = 1}, {.split = {1, 1}}}};
  const std::size_t usual_options_ = random_() % 4;
  const Kernel smooth_ = engine_.compile(common_source, "smooth");
  const Kernel look_up_ = engine_.compile(common_source, "look_up");
  const Kernel evens_ = engine_.compile(common_source, "evens");
  std::array<std::vector<int>, 4> twins_;
  std::vector<Array<int>> arrays_;
  std::vector<int> range_;
};

TEST_P(RandomPrograms, GiveWhatTheirCommandsGiveOneByOne) {
  const char* const stated = std::getenv("TANDEM_TEST_PROGRAMS");
  for (unsigned seed = 0; seed < (stated ? std::stoul(stated) : 12); ++seed) {
    SCOPED_TRACE(seed);
    RandomProgram program(engine, seed);
    for (int step = 0; step < 400; ++step) program.take_step();
    program.check_all();
    if (HasFailure()) return;
  }
}

}  // namespace
}  // namespace tandem::test
