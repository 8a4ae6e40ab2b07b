#include "machines/script.hpp"

#include <algorithm>
#include <utility>

#include "steps.cl.hpp"

namespace machines {
namespace {

using tandem::Direction;

std::span<bool> halves_of(std::array<std::array<bool, 2>, 5>& flags, Part part) {
  return std::span(flags[part.store]).subspan(part.share == Part::high, part.share ? 1 : 2);
}

}  // namespace

Script::Script(tandem::Engine& engine, std::size_t length)
    : engine_(engine), program_(engine.build(tandem::cl_source::steps)), length_(length) {
  program_.kernel("job_advance").wait_until_built();
  for (std::uint32_t i = 0; i < twins_.size(); ++i) twins_[i] = some_values(length, i << 24);
  for (const Values& values : std::span(twins_).first(3)) arrays_.emplace_back(engine, values);
  ranges_ = {twins_[Part::range], twins_[Part::other_range]};
}

Script::~Script() {
  if (!calls_.empty()) check();  // The ranges must outlive their commands.
}

std::span<std::uint32_t> Script::span_of(Values& values, Part part) const {
  return std::span(values).subspan(part.share == Part::high ? length_ / 2 : 0,
                                   part.share == Part::all ? length_ : length_ / 2);
}

std::span<std::uint32_t> Script::twin(Part part) { return span_of(twins_[part.store], part); }

tandem::ArraySpan<std::uint32_t> Script::array(Part part) {
  return arrays_[part.store].subspan(twin(part).data() - twins_[part.store].data(),
                                     twin(part).size());
}

tandem::Memory Script::argument(Part part, Direction direction) {
  tandem::Memory memory = part.is_array()
                              ? tandem::inout(array(part))
                              : tandem::inout(span_of(ranges_[part.store - Part::range], part));
  memory.direction = direction;
  return memory;
}

template <class... Arguments>
void Script::launch(Call call, const char* kernel, const tandem::Grid& grid,
                    Arguments... arguments) {
  if (!blocking) {
    return record(std::move(call),
                  engine_.enqueue(program_.kernel(kernel), options, grid, arguments...));
  }
  try {
    tandem::Report report = engine_.run(program_.kernel(kernel), options, grid, arguments...);
    call.outcome = [report = std::move(report)] { return report; };
  } catch (const tandem::Error& error) {
    errors_.emplace_back(error.what());
    call.outcome = [thrown = std::current_exception()]() -> tandem::Report {
      std::rethrow_exception(thrown);
    };
  }
  calls_.push_back(std::move(call));
}

void Script::record(Call call, const tandem::Event& event) {
  call.outcome = [event] { return event.report(); };
  calls_.push_back(std::move(call));
  if (!callbacks) return;
  ++*callbacks_due_;
  event.then([due = callbacks_due_](const tandem::Event& ended) { *due -= ended.ready(); });
}

void Script::advance(Part values) {
  if (!errors_.empty()) return;
  launch({{values}, values}, "job_advance", tandem::Grid{twin(values).size()},
         argument(values, Direction::inout));
  std::uint32_t* const to = twin(values).data();
  for (std::size_t i = twin(values).size(); i-- > 0;) to[i] = 5 * to[i] + 3;
}

void Script::blend(Part from, Part to) {
  if (!errors_.empty()) return;
  const int count = static_cast<int>(twin(to).size());
  launch({{from}, to}, "job_blend", tandem::Grid{twin(to).size()}, argument(from, Direction::in),
         argument(to, Direction::out), count);
  const std::uint32_t* const x = twin(from).data();
  std::uint32_t* const y = twin(to).data();
  for (int i = 0; i < count; ++i) y[i] = x[i - (i > 0)] + 3 * x[i] + 7 * x[i + (i + 1 < count)];
}

void Script::select(Part from, Part to) {
  if (!errors_.empty()) return;
  launch({{from, to}, to}, "job_select", tandem::Grid{twin(to).size()},
         argument(from, Direction::in), argument(to, Direction::out));
  const std::uint32_t* const x = twin(from).data();
  std::uint32_t* const y = twin(to).data();
  for (std::size_t i = twin(to).size(); i-- > 0;) y[i] = x[i] % 3 == 0 ? x[i] : y[i];
}

void Script::brighten(Part from, Part to) {
  if (!errors_.empty()) return;
  const tandem::ImageShape shape{.width = 32, .height = twin(to).size() / 128, .channels = 4};
  launch({{from, to}, to}, "job_brighten", tandem::Grid{shape.width, shape.height},
         argument(from, Direction::in).image(shape), argument(to, Direction::out).image(shape));
  std::ranges::transform(twin(from), twin(to).begin(), [](std::uint32_t x) { return x + 1; });
}

void Script::copy(Part from, Part to) {
  if (!errors_.empty()) return;
  record({{from}, to, /*is_launch=*/false},
         engine_.enqueue_copy(argument(from, Direction::in), argument(to, Direction::out)));
  std::ranges::copy(twin(from), twin(to).begin());
}

void Script::look(Part part) {
  if (!errors_.empty()) return;
  try {
    EXPECT_TRUE(same(array(part).read(), twin(part))) << "in a view of store " << part.store;
  } catch (const tandem::Error& error) {
    errors_.emplace_back(error.what());
  }
}

void Script::draw_command(Dice& dice) {
  const bool halves = dice.below(2) == 0;
  const auto draw_part = [&] {
    constexpr std::array stores{Part::a, Part::a, Part::b, Part::b, Part::c, Part::range};
    const Part::Store store = dice.one_of(stores);
    return Part(store, halves ? dice.one_of(std::array{Part::low, Part::high}) : Part::all);
  };
  const Part from = draw_part();
  Part to = draw_part();
  while (to.store == from.store && to.share == from.share) to = draw_part();
  const std::size_t choice = dice.below(16);
  if (choice < 2) return copy(from, to);
  if (choice < 3 && to.is_array()) return look(to);
  if (choice < 5 && to.store != from.store) return brighten(from, to);
  if (choice < 7) return select(from, to);
  choice < 10 ? advance(to) : blend(from, to);
}

std::vector<std::string> Script::check() {
  Spoilt spoilt{};
  check_calls(spoilt);
  EXPECT_NO_THROW(engine_.finish()) << "Every error has been seen.";
  EXPECT_EQ(*callbacks_due_, 0);
  for (const Part::Store store : {Part::a, Part::b, Part::c, Part::range, Part::other_range}) {
    check_half({store, Part::low}, spoilt[store][0]);
    check_half({store, Part::high}, spoilt[store][1]);
  }
  return std::exchange(errors_, {});
}

void Script::check_calls(Spoilt& spoilt) {
  for (const Call& call : std::exchange(calls_, {})) {
    const bool reads_spoilt = std::ranges::any_of(call.reads, [&](Part part) {
      return std::ranges::count(halves_of(spoilt, part), true) > 0;
    });
    bool failed = true;
    try {
      const tandem::Report report = call.outcome();
      if (call.is_launch) ++(followed_a_plan(report) ? repeated_ : measured_);
      failed = false;
    } catch (const tandem::Cancelled& error) {
      EXPECT_TRUE(reads_spoilt) << error.what();
    } catch (const tandem::DeviceError& error) {
      errors_.emplace_back(error.what());
    }
    // `select` leaves some of its output as it was, and the engine must assume that of an image.
    const bool keeps_old_values = call.reads.size() == 2;
    for (bool& half : halves_of(spoilt, call.writes)) half = failed || (half && keeps_old_values);
  }
}

void Script::check_half(Part half, bool is_spoilt) {
  const std::string where = fmt::format("in store {}, half {}", +half.store, +half.share);
  if (!half.is_array()) {
    const std::span values = span_of(ranges_[half.store - Part::range], half);
    if (is_spoilt) std::ranges::copy(twin(half), values.begin());
    EXPECT_TRUE(same(values, twin(half))) << where;
    return;
  }
  try {
    if (!is_spoilt) {
      EXPECT_TRUE(same(array(half).read(), twin(half))) << where;
      return;
    }
  } catch (const tandem::DeviceError& error) {
    errors_.emplace_back(error.what());
  }
  std::ranges::copy(twin(half), array(half).overwrite().begin());
}

bool Script::warm_up(const std::function<void(Script&)>& round) {
  // The first plans are repeated only a few times, so it waits for later ones.
  constexpr int least_rounds = 8;
  constexpr int most_rounds = 16;
  for (int rounds = 1; rounds <= most_rounds; ++rounds) {
    const std::size_t measured = measured_;
    round(*this);
    Spoilt spoilt{};
    check_calls(spoilt);
    EXPECT_THAT(errors_, testing::IsEmpty());
    if (rounds >= least_rounds && measured_ == measured) return true;
  }
  return false;
}

}  // namespace machines
