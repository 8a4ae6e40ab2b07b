#include "schedule/support.hpp"

namespace tandem::sim {
namespace {

constexpr std::string_view version_1 = R"(tandem-profile 1
device 3e-05 "GPU \"A\", driver 1"
device 0 "CPU"
record 25 7 1.67772e+07 12.5
terrain 4 0.5 0.5 2.5 0.5
cost 0 4 1e-09 4e-11 5e-11 0
cost 1 4 3e-09 0 0 0
team 0.013 3 12.5 9 2 0 1
team 0.017 2 12.25 2 1 0
end
)";

const schedule::Hardware stored_gpu{.key = "GPU \"A\", driver 1"};
const schedule::Hardware stored_cpu{.key = "CPU"};

double expected_with(std::vector<schedule::Hardware> hardware, std::string_view text) {
  const Job job{.units = 1 << 24,
                .variant = 7,
                .devices = std::vector<schedule::Candidate>(hardware.size(), {State::ready})};
  Profile profile(std::move(hardware));
  profile.load(text);
  const schedule::Forecast forecast(job, profile);
  return profile.records.empty() || !forecast.pace(0).known()
             ? 0
             : forecast.seconds(schedule::Team::all(job.devices.size()));
}

constexpr std::string_view version_2 = R"(tandem-profile 2
device 3e-05 "GPU \"A\", driver 1"
device 0 "CPU"
record 25 7 1.67772e+07 12.5 0
terrain 4 0.5 0.5 2.5 0.5
cost 0 1 1e-09 0.15 4e-11 0.15 5e-11 0.15 0 0.15
cost 1 1 3e-09 0.15 0 0.15 0 0.15 0 0.15
team 0.013 0.15 2 0 1
team 0.017 0.15 1 0
end
)";

TEST(Stored, VersionOneBecomesVersionTwoWhichIsReadAndWrittenUnchanged) {
  for (const std::string_view text : {version_1, version_2}) {
    Profile profile({stored_gpu, stored_cpu});

    profile.load(text);

    EXPECT_EQ(profile.save(), version_2);
    EXPECT_NEAR(expected_with({stored_gpu, stored_cpu}, text), 0.013, 1e-6);
  }
}

TEST(Stored, DevicesAreFoundByKeyAndNotByPosition) {
  EXPECT_NEAR(expected_with({stored_cpu, stored_gpu}, version_1), 0.013, 1e-6);
  EXPECT_NEAR(expected_with({stored_gpu}, version_1), 0.017, 1e-6);
  EXPECT_EQ(expected_with({{.key = "GPU \"A\", driver 2"}}, version_1), 0);
}

TEST(Stored, WindowsLineEndingsReadTheSame) {
  std::string text;
  for (const char c : version_1) text += c == '\n' ? "\r\n" : std::string(1, c);

  EXPECT_NEAR(expected_with({stored_gpu}, text), 0.017, 1e-6);
}

TEST(Stored, TextThatIsCutShortOrUnsoundIsIgnored) {
  for (std::size_t length = 0; length + 1 < version_1.size(); ++length)
    EXPECT_EQ(expected_with({stored_gpu}, version_1.substr(0, length)), 0) << length;

  for (const auto& [sound, unsound] :
       std::vector<std::pair<std::string, std::string>>{{"profile 1", "profile 3"},
                                                        {"profile 1", "profile 10"},
                                                        {"1e-09", "-1e-09"},
                                                        {"1e-09", "nan"},
                                                        {"1e-09", "1e300"},
                                                        {"cost 1", "cost 2"},
                                                        {"terrain 4", "terrain 4000000000"},
                                                        {"2.5 0.5", "0 0.5"},
                                                        {"9 2 0 1", "9 2 0 -1"},
                                                        {"1.67772e+07", "0"}}) {
    std::string text(version_1);
    text.replace(text.find(sound), sound.size(), unsound);
    EXPECT_EQ(expected_with({stored_gpu}, text), 0) << unsound;
  }
}

TEST(Stored, ANewProcessStartsWithTheRightTeam) {
  const Work add = streaming_work(1 << 27, 1);
  Session first(workstation());
  first.repeat(add, 6);
  Session second(workstation());

  second.profile().load(first.profile().save());
  const Result result = second.run(add);

  EXPECT_EQ(result.devices[gpu].pieces, 0U);
  EXPECT_EQ(result.devices[cpu].pieces, 1U);
}

}  // namespace
}  // namespace tandem::sim
