#include <gmock/gmock.h>

#include <random>
#include <sstream>

#include "cli/buffer.hpp"
#include "refusal.hpp"

namespace tandem::cli {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

std::string npy_file(std::string_view descr, std::string_view shape, std::string_view data,
                     std::string_view fortran = "False") {
  const std::string header =
      fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n", descr, fortran, shape);
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) +
         static_cast<char>(header.size() >> 8) + header + std::string(data);
}

npy::Array read_npy(const std::string& bytes) {
  std::istringstream file(bytes);
  return npy::read(file, bytes.size());
}

npy::Array blank(std::string_view descr, std::string_view shape, std::size_t bytes) {
  return read_npy(npy_file(descr, shape, std::string(bytes, '\0')));
}

std::string_view text_of(const npy::Array& array) { return {array.data.data(), array.data.size()}; }

const Type float3{"float3", Scalar::f32, 3, 16};
const Type record{
    "Record", Scalar::none, 1, 16, 8, {{"id", 0, Scalar::i32}, {"mass", 8, Scalar::f64}}};

TEST(Npy, PutsFortranOrderIntoCOrder) {
  const auto array = read_npy(npy_file("'|u1'", "(2, 3, 2)", "agciekbhdjfl", "True"));

  EXPECT_EQ(text_of(array), "abcdefghijkl");
  EXPECT_THAT(array.shape, ElementsAre(2, 3, 2));
}

TEST(Npy, SwapsEachNumberOfABigEndianFieldAndNothingElse) {
  const auto array = read_npy(npy_file(
      "[('a', '>u2', (2,)), ('', '|V2'), ('b', '<u2'), ('c', '>c8')]", "()", "abcd..efghijklmn"));

  EXPECT_EQ(text_of(array), "badc..efjihgnmlk");
}

TEST(Npy, FlattensArraysOfNestedStructures) {
  const auto array =
      blank("[('k', '|i1'), (('title', 'p'), [('x', '<f2', (3,))], (2,))]", "(1,)", 13);

  EXPECT_THAT(std::vector<Field>(array.dtype.members.begin(), array.dtype.members.end()),
              ElementsAre(FieldsAre("k", 0, Scalar::i8, 1), FieldsAre("p[0].x", 1, Scalar::f16, 3),
                          FieldsAre("p[1].x", 7, Scalar::f16, 3)));
}

TEST(Npy, ReadsAHeaderFromPython2) {
  EXPECT_THAT(blank("[(u'a', '<i2')]", "(2L, 3L)", 12).shape, ElementsAre(2, 3));
}

TEST(Npy, RefusesEveryPrefixOfAFileAsTruncated) {
  const std::string file = npy_file("'<f4'", "(2,)", "12345678");
  for (std::size_t size = 0; size < file.size(); ++size) {
    EXPECT_THAT([&] { read_npy(file.substr(0, size)); }, Refuses("truncated")) << size;
  }
}

TEST(Npy, RefusesSizesThatTheFileCannotHoldBeforeAllocating) {
  EXPECT_THAT([] { blank("'<f4'", "(1000000000000,)", 4); }, Refuses("truncated"));
  EXPECT_THAT([] { blank("'<f4'", "(4294967296, 4294967296)", 0); }, Refuses("truncated"));
  EXPECT_THAT([] { blank("[('a', [('b', '|u1')], (9999999,))]", "(0,)", 0); },
              Refuses("65536 fields"));
  EXPECT_THAT([] { blank("'|V99999999999'", "(0,)", 0); }, Refuses("16 MiB"));
  EXPECT_THAT([] { blank(std::string(60000, '['), "()", 0); }, Refuses("damaged"));
}

TEST(Npy, NamesWhatItCannotRead) {
  EXPECT_THAT([] { blank("'|O'", "(1,)", 8); }, Refuses("'|O'"));
  EXPECT_THAT([] { blank("'<f16'", "(1,)", 16); }, Refuses("'<f16'"));
  EXPECT_THAT([] { blank("'<f4'", "(1,)", 8); }, Refuses("too long"));
  EXPECT_THAT([] { blank("'<f4'", "(-1,)", 4); }, Refuses("damaged near \"-1"));
  EXPECT_THAT([] { read_npy("PK\3\4 an archive"); }, Refuses(".npz"));
  EXPECT_THAT([] { read_npy("1,2,3\n4,5,6\n"); }, Refuses("not a .npy file"));
}

TEST(Npy, ReadsOrRefusesEverySeededMutationWithinTheSizeOfTheFile) {
  const std::string seeds[] = {
      npy_file("'>f4'", "(2, 2, 3)", std::string(48, 'x'), "True"),
      npy_file("[('id', '<i4'), ('', '|V4'), ('mass', '>f8')]", "(3,)", std::string(48, 'x')),
      npy_file("[(('t', 'p'), [('x', '>u2', (2, 2))], (3,))]", "(2,)", std::string(48, 'x'))};
  const std::string_view words[] = {"0",  "1",  "(",     ")",          "[",
                                    "]",  ",",  "'",     "\\",         "V",
                                    "S",  "c8", "65536", "4294967296", "18446744073709551615",
                                    "[]", "()"};
  std::mt19937 random(1);
  int accepted = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    std::string file = seeds[trial % std::size(seeds)];
    for (auto edits = 1 + random() % 3; edits > 0; --edits) {
      const std::size_t at = random() % (file.size() - 48);
      const std::size_t before = file.size();
      const std::size_t dropped = random() % 3;
      if (random() % 4 == 0) {
        file[at] = static_cast<char>(random());
      } else {
        file.replace(at, dropped, words[random() % std::size(words)]);
        file[8] = static_cast<char>(file[8] + file.size() - before);  // The header's length.
      }
    }
    try {
      const npy::Array array = read_npy(file);
      ++accepted;
      ASSERT_LT(array.data.size(), file.size());
      ASSERT_EQ(array.data.size(), npy::item_count(array.shape) * array.dtype.size);
      const Type& type = trial % 3 == 0 ? float3 : record;
      ASSERT_EQ(fit(array, type).array.data.size() % type.size, 0) << file;
    } catch (const ArgumentError&) {
      // Anything else that is thrown fails the test.
    }
  }
  EXPECT_GT(accepted, 200);
}

TEST(Fit, GivesThreeVectorsTheirFourthLane) {
  const Buffer buffer =
      fit(read_npy(npy_file("'|i1'", "(2, 3)", "abcdef")), {"char3", Scalar::i8, 3, 4});

  EXPECT_EQ(text_of(buffer.array), std::string_view("abc\0def\0", 8));
}

TEST(Fit, RefusesRowsThatAreNotWholeVectors) {
  const Type float4{"float4", Scalar::f32, 4, 16};

  EXPECT_THAT([&] { (void)fit(blank("'<f4'", "(4, 3)", 48), float4); }, Refuses("shape (4, 3)"));
  EXPECT_EQ(fit(blank("'<f4'", "(12,)", 48), float4).array.data.size(), 48);
}

TEST(Fit, TakesAStructureOnlyIfEveryFieldIsInItsPlace) {
  const auto fitting = [](std::string_view descr, std::size_t bytes, const Type& type = record) {
    return [=] { return fit(blank(descr, "(1,)", bytes), type); };
  };
  const Type point{"Point", Scalar::none, 1, 8, 4, {{"x", 0, Scalar::f32}, {"y", 4, Scalar::f32}}};

  EXPECT_NO_THROW(fitting("[('n', '<i4'), ('pad', '<i4'), ('m', '<f8')]", 16)());
  EXPECT_THAT(fitting("[('id', '<i4'), ('mass', '<f8')]", 12), Refuses("align=True"));
  EXPECT_THAT(fitting("[('id', '<f4'), ('', '|V4'), ('mass', '<f8')]", 16),
              Refuses("('id', '<i4')"));
  EXPECT_THAT(fitting("[('y', '<f4'), ('x', '<f4')]", 8, point), Refuses("same order"));
}

TEST(Zeros, OfAStructHaveItsFieldsAndPadding) {
  const Buffer buffer = zeros(3, record);

  EXPECT_EQ(buffer.array.dtype.literal, "[('id', '<i4'), ('', '|V4'), ('mass', '<f8')]");
  EXPECT_EQ(text_of(buffer.array), std::string(48, '\0'));
}

TEST(Zeros, BeyondTheMachinesMemoryAreRefused) {
  EXPECT_THAT([] { (void)zeros(1ULL << 62, float3); }, Refuses("memory"));
}

}  // namespace
}  // namespace tandem::cli
