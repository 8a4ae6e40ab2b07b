#include "platform/cache.hpp"

#include <thread>

#include "platform/atomic_file.hpp"
#include "platform/digest.hpp"
#include "platform/scratch.hpp"
#include "platform/sysfs.hpp"
#include "tandem/error.hpp"

namespace tandem::platform {
namespace {

namespace fs = std::filesystem;
using testing::Optional;

TEST(Digest, AgreesWithOtherImplementationsOfMurmurHash3) {
  EXPECT_EQ(digest("a"), "85555565f6597889e6b53a48510e895a");
  EXPECT_EQ(digest("0123456789abcdef"), "4be06d94cf4ad1a787c35b5c63a708da");
  EXPECT_EQ(digest(std::string(25, '\xff')), "b66cf496ed954248bb81a2511dfa0b18");
  EXPECT_EQ(digest("The quick brown fox jumps over the lazy dog"),
            "e34bbc7bbc071b6c7a433ca9c49a9347");
}

TEST(Cache, ReturnsExactlyWhatWasLastStoredUnderAKey) {
  const ScratchFolder folder;
  const Cache cache(folder.path / "not" / "yet");
  const std::string awkward_key = "../" + std::string(100'000, '\0');
  const std::string bytes("a\n\0\r\n\xff", 6);

  cache.store(awkward_key, "old and longer");
  cache.store(awkward_key, bytes);
  cache.store("", "");

  EXPECT_THAT(Cache(folder.path / "not" / "yet").load(awkward_key), Optional(bytes));
  EXPECT_THAT(cache.load(""), Optional(std::string()));
  EXPECT_EQ(cache.load("other"), std::nullopt);
}

TEST(Cache, MissesAnEntryWithAnyByteChangedOrCutOff) {
  const ScratchFolder folder;
  const Cache cache(folder.path);
  cache.store("key", "value");
  const fs::path name = sysfs::list(folder.path).at(0).filename();
  const std::string whole = folder.read(name);

  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] ^= 1;
    folder.write(name, changed);
    ASSERT_EQ(cache.load("key"), std::nullopt) << i;
    folder.write(name, whole.substr(0, i));
    ASSERT_EQ(cache.load("key"), std::nullopt) << i;
  }
  folder.write(name, whole);
  EXPECT_THAT(cache.load("key"), Optional(std::string("value")));
}

TEST(Cache, MissesAnEntryThatWasMovedToAnotherKeysName) {
  const ScratchFolder folder;
  const Cache cache(folder.path);
  cache.store("a", "1");
  cache.store("b", "2");
  const auto files = sysfs::list(folder.path);

  fs::rename(files.at(0), files.at(1));

  EXPECT_EQ(cache.load("a"), std::nullopt);
  EXPECT_EQ(cache.load("b"), std::nullopt);
}

TEST(Cache, EvictsTheLeastRecentlyUsed) {
  const ScratchFolder folder;
  const Cache cache(folder.path, 3500);
  const std::string value(1000, 'x');
  for (const char* key : {"a", "b", "c"}) {
    cache.store(key, value);
    // Time passes, since MinGW's library keeps only whole seconds.
    for (const fs::path& file : sysfs::list(folder.path)) {
      fs::last_write_time(file, fs::last_write_time(file) - std::chrono::minutes(1));
    }
  }
  ASSERT_TRUE(cache.load("a"));

  cache.store("d", value);

  EXPECT_FALSE(cache.load("b"));
  for (const char* key : {"a", "c", "d"}) EXPECT_TRUE(cache.load(key)) << key;
}

TEST(Cache, DropsAValueTooLargeForItAndTheOneThatItReplaces) {
  const ScratchFolder folder;
  const Cache cache(folder.path, 500);
  cache.store("kept", "small");
  cache.store("grown", "small");

  cache.store("grown", std::string(501, 'x'));

  EXPECT_FALSE(cache.load("grown"));
  EXPECT_TRUE(cache.load("kept"));
}

TEST(Cache, DeletesOnlyItsOwnFiles) {
  const ScratchFolder folder;
  const std::string entry = std::string(32, 'a') + ".tandem";
  const std::vector<std::string> foreign{"thesis.tex",         "notes.tandem",
                                         std::string(32, 'a'), ".thesis.tex.0123.tmp",
                                         entry + ".bak",       "sub/" + entry};
  const std::string abandoned = "." + entry + ".0123456789abcdef.tmp";
  const std::string in_progress = "." + entry + ".fedcba9876543210.tmp";
  const auto write_old = [&](const std::string& name) {
    folder.write(name, std::string(1000, 'x'));
    fs::last_write_time(folder.path / name,
                        fs::file_time_type::clock::now() - std::chrono::hours(1));
  };
  for (const std::string& name : foreign) write_old(name);
  write_old(entry);
  write_old(abandoned);
  folder.write(in_progress, "");

  Cache(folder.path, 500).store("key", "value");

  for (const std::string& name : foreign) EXPECT_TRUE(fs::exists(folder.path / name)) << name;
  EXPECT_TRUE(fs::exists(folder.path / in_progress));
  EXPECT_FALSE(fs::exists(folder.path / entry));
  EXPECT_FALSE(fs::exists(folder.path / abandoned));
}

TEST(Cache, KeepsNothingWhereItCannotWrite) {
  const ScratchFolder folder;
  folder.write("file", "mine");

  for (const fs::path& place : {folder.path / "file", folder.path / "file" / "below", fs::path()}) {
    const Cache cache(place);
    cache.store("key", "value");
    EXPECT_EQ(cache.load("key"), std::nullopt);
  }
  EXPECT_EQ(folder.read("file"), "mine");
}

TEST(Cache, LivesWhereTheEnvironmentSays) {
  const ScratchFolder folder;
  {
    const ScopedVariable variable("TANDEM_CACHE_DIR", to_utf8(folder.path));
    EXPECT_EQ(Cache::default_folder(), folder.path);
  }
  const ScopedVariable unset("TANDEM_CACHE_DIR", "");
  const ScopedVariable xdg("XDG_CACHE_HOME", to_utf8(folder.path));
  const ScopedVariable windows("LOCALAPPDATA", to_utf8(folder.path));
  EXPECT_EQ(Cache::default_folder(), folder.path / "tandem");
}

TEST(Cache, NeverShowsAThreadAMixOfTwoValues) {
  const ScratchFolder folder;
  const Cache cache(folder.path);
  std::vector<std::jthread> threads;
  for (const char letter : {'a', 'b', 'c', 'd'}) {
    threads.emplace_back([&cache, letter] {
      for (int round = 0; round < 50; ++round) {
        cache.store("key", std::string(5000, letter));
        if (const auto value = cache.load("key")) {
          EXPECT_EQ(*value, std::string(5000, value->at(0)));
        }
      }
    });
  }
  threads.clear();
  EXPECT_TRUE(cache.load("key"));
}

TEST(WriteWholeFile, ReplacesAFileAndLeavesNoOther) {
  const ScratchFolder folder;
  const std::string name(120, 'n');
  folder.write(name, "old and longer");

  write_whole_file(folder.path / name, {"ne", "", "w"});

  EXPECT_EQ(folder.read(name), "new");
  EXPECT_THAT(sysfs::list(folder.path), testing::SizeIs(1));
}

TEST(WriteWholeFile, NamesThePathThatItCannotWrite) {
  const ScratchFolder folder;
  folder.write("taken/file", "");

  for (const char* name : {"absent/out.npy", "taken"}) {
    EXPECT_THAT([&] { write_whole_file(folder.path / name, {"x"}); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(name)));
  }
  EXPECT_THAT(sysfs::list(folder.path), testing::SizeIs(1));
}

}  // namespace
}  // namespace tandem::platform
