// Files and processes under what only POSIX can do to them: fork, kill -9, links, pipes, limits.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <thread>

#include "platform/cache.hpp"
#include "platform/doctor/process.hpp"
#include "platform/posix.hpp"
#include "platform/scratch.hpp"
#include "platform/sysfs.hpp"
#include "tandem/error.hpp"

namespace tandem::platform {
namespace {

namespace fs = std::filesystem;

/// The child's exit status is zero if `body` returns true.
template <class Body>
pid_t fork_to(Body body) {
  const pid_t child = checked(::fork());
  if (child == 0) ::_exit(body() ? 0 : 1);
  return child;
}

int wait_status(pid_t child) {
  int status = 0;
  checked(::waitpid(child, &status, 0));
  return status;
}

/// Its length follows from its letter, so a value that was cut short or mixed shows.
std::string lettered_value(unsigned number) {
  std::string value(20'000 + 1000 * (number % 26), static_cast<char>('a' + number % 26));
  return value;
}

bool is_lettered_value(const std::string& value) {
  return !value.empty() && value == lettered_value(static_cast<unsigned>(value[0] - 'a'));
}

/// Kills a process that calls `write` over and over, 200 times, and calls `check` after each.
template <class Write, class Check>
void kill_while_writing(Write write, Check check) {
  std::mt19937 random(9);
  for (unsigned round = 0; round < 200 && !testing::Test::HasFailure(); ++round) {
    std::array<int, 2> ends{};
    checked(::pipe(ends.data()));
    const Descriptor reading(ends[0]);
    const Descriptor writing(ends[1]);
    char started = 0;
    const pid_t child = fork_to([&] {
      checked(::write(writing.get(), &started, 1));
      for (unsigned number = round;; ++number) write(lettered_value(number));
      return false;
    });
    checked(::read(reading.get(), &started, 1));
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 1500));
    ::kill(child, SIGKILL);
    EXPECT_EQ(wait_status(child), SIGKILL);
    check();
  }
}

TEST(Cache, HoldsAWholeValueAfterEveryKill) {
  const ScratchFolder folder;
  const Cache cache(folder.path);
  cache.store("key", lettered_value(0));

  kill_while_writing([&](const std::string& value) { cache.store("key", value); },
                     [&] { EXPECT_TRUE(is_lettered_value(cache.load("key").value_or(""))); });

  cache.store("key", "after");
  EXPECT_EQ(cache.load("key"), "after");
}

TEST(WriteWholeFile, LeavesAWholeFileAfterEveryKill) {
  const ScratchFolder folder;
  folder.write("out", lettered_value(0));

  kill_while_writing(
      [&](std::string_view value) {
        write_whole_file(folder.path / "out", {value.substr(0, 9000), value.substr(9000)});
      },
      [&] { EXPECT_TRUE(is_lettered_value(folder.read("out"))); });
}

TEST(Cache, StaysRightAndBoundedUnderManyProcesses) {
  const ScratchFolder folder;
  constexpr std::uint64_t bound = 200'000;
  const Cache cache(folder.path / "cache", bound);
  std::array<pid_t, 8> children{};
  for (unsigned seed = 0; seed < children.size(); ++seed) {
    children.at(seed) = fork_to([&] {
      std::mt19937 random(seed);
      for (int round = 0; round < 100; ++round) {
        const unsigned stored = random() % 26;
        const unsigned sought = random() % 26;
        cache.store(std::to_string(stored), lettered_value(stored));
        const auto found = cache.load(std::to_string(sought));
        if (found && found != lettered_value(sought)) return false;
      }
      return true;
    });
  }

  for (const pid_t child : children) EXPECT_EQ(wait_status(child), 0);
  std::uint64_t bytes = 0;
  for (const fs::path& file : sysfs::list(folder.path / "cache")) bytes += fs::file_size(file);
  EXPECT_LE(bytes, bound);
  cache.store("last", lettered_value(0));
  EXPECT_EQ(cache.load("last"), lettered_value(0));
}

TEST(WriteWholeFile, KeepsTheOldFileWhenThereIsNoRoom) {
  const ScratchFolder folder;
  const Cache cache(folder.path);
  folder.write("out", "old");

  const pid_t child = fork_to([&] {
    const rlimit limit{1000, 1000};
    std::signal(SIGXFSZ, SIG_IGN);
    ::setrlimit(RLIMIT_FSIZE, &limit);
    cache.store("key", lettered_value(0));
    try {
      write_whole_file(folder.path / "out", {lettered_value(0)});
    } catch (const Error&) {
      return true;
    }
    return false;
  });

  EXPECT_EQ(wait_status(child), 0);
  EXPECT_EQ(folder.read("out"), "old");
  EXPECT_THAT(sysfs::list(folder.path), testing::SizeIs(1));
}

TEST(Cache, IsPrivateAndDistrustsWhatOthersCouldWrite) {
  const ScratchFolder folder;
  const Cache cache(folder.path / "cache");
  cache.store("key", "machine code");
  const fs::path entry = sysfs::list(folder.path / "cache").at(0);
  EXPECT_EQ(fs::status(folder.path / "cache").permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(entry).permissions(), fs::perms::owner_read | fs::perms::owner_write);

  fs::permissions(entry, fs::perms::others_write, fs::perm_options::add);

  EXPECT_EQ(cache.load("key"), std::nullopt);
}

TEST(WriteWholeFile, KeepsLinksAndPermissions) {
  const ScratchFolder folder;
  folder.write("real", "old");
  fs::permissions(folder.path / "real", fs::perms::owner_all);
  fs::create_symlink("real", folder.path / "link");
  fs::create_symlink("loop", folder.path / "loop");

  write_whole_file(folder.path / "link", {"new"});

  EXPECT_EQ(folder.read("real"), "new");
  EXPECT_EQ(fs::status(folder.path / "real").permissions(), fs::perms::owner_all);
  EXPECT_THROW(write_whole_file(folder.path / "loop", {"new"}), Error);
}

TEST(WriteWholeFile, WritesIntoAPipeRatherThanReplacingIt) {
  const ScratchFolder folder;
  const fs::path pipe = folder.path / "pipe";
  checked(::mkfifo(pipe.c_str(), 0600));
  const Descriptor reading(checked(::open(pipe.c_str(), O_RDONLY | O_NONBLOCK)));

  write_whole_file(pipe, {"x"});

  char byte = 0;
  EXPECT_EQ(::read(reading.get(), &byte, 1), 1);
  EXPECT_EQ(byte, 'x');
}

doctor::ChildRun run_shell(const char* script, std::chrono::milliseconds limit) {
  return doctor::run_child("/bin/sh", std::vector<std::string>{"-c", script}, {.limit = limit});
}

TEST(RunChild, GathersBothStreamsAndTellsHowItEnded) {
  using enum doctor::ChildRun::End;
  constexpr std::chrono::minutes ample{1};

  const auto chatty = run_shell("echo a; echo b >&2; head -c 3000000 /dev/zero", ample);
  EXPECT_EQ(chatty.end, exited);
  EXPECT_EQ(chatty.output.substr(0, 4), "a\nb\n");
  EXPECT_LT(chatty.output.size(), 2 * doctor::max_output_bytes);

  EXPECT_EQ(run_shell("exit 3", ample).how, "exit status 3");
  EXPECT_EQ(run_shell("kill -9 $$", ample).end, crashed);
  EXPECT_EQ(run_shell("exec sleep 600", std::chrono::milliseconds(20)).end, timed_out);
}

}  // namespace
}  // namespace tandem::platform
