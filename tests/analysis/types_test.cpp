#include "analysis/support.hpp"

namespace tandem::analysis {
namespace {

using Kind = Parameter::Kind;

/// The type `T`, as `declarations` define it.
Type type_t(const std::string& declarations) {
  return last_kernel(declarations + " kernel void k(global T* p) {}").parameters.at(0).type;
}

/// "name@offset*count" for each field.
std::string fields_of(const Type& type) {
  std::string text;
  for (const Field& field : type.fields) {
    text +=
        field.name + "@" + std::to_string(field.offset) + "*" + std::to_string(field.count) + " ";
  }
  return text;
}

TEST(Parameters, HaveTheirNamesAndKinds) {
  const KernelFacts facts = last_kernel(R"(
    typedef __global float* Buffer;
    __kernel void k(int a, Buffer b, const __constant int* c, float local* d, global int e[], image2d_t f,
                    __write_only image3d_t g, sampler_t h, image1d_t i, read_only pipe int j) {})");
  const Kind kinds[] = {Kind::value,       Kind::global,     Kind::constant, Kind::local,
                        Kind::global,      Kind::image2d,    Kind::image3d,  Kind::sampler,
                        Kind::other_image, Kind::unsupported};
  ASSERT_EQ(facts.parameters.size(), std::size(kinds));
  for (std::size_t i = 0; i < std::size(kinds); ++i) {
    EXPECT_EQ(facts.parameters[i].name, std::string(1, static_cast<char>('a' + i)));
    EXPECT_EQ(facts.parameters[i].kind, kinds[i]) << i;
  }
  EXPECT_TRUE(facts.parameters[5].read_only);
  EXPECT_FALSE(facts.parameters[6].read_only);
}

TEST(Types, KeepTheirSpellingThroughTypedefs) {
  const Type type = type_t("typedef float3 Point; typedef Point T;");
  EXPECT_EQ(type.name, "T");
  EXPECT_EQ(type.scalar, Scalar::f32);
  EXPECT_EQ(type.lanes, 3U);
  EXPECT_EQ(type.size, 16U);
}

TEST(Types, OfIntegersMayBeSpelledInAnyOrder) {
  EXPECT_EQ(type_t("typedef long unsigned int T;").scalar, Scalar::u64);
  EXPECT_EQ(type_t("typedef unsigned T;").scalar, Scalar::u32);
  EXPECT_EQ(type_t("signed char typedef T;").scalar, Scalar::i8);
  EXPECT_EQ(type_t("typedef unsigned short ushort; typedef ushort T;").scalar, Scalar::u16);
  EXPECT_EQ(type_t("typedef enum { a, b } T;").scalar, Scalar::i32);
}

TEST(Types, ThatAreBuiltInCanBeLookedUpByName) {
  EXPECT_EQ(builtin_type("unsigned int").scalar, Scalar::u32);
  EXPECT_EQ(builtin_type("unsigned short int").scalar, Scalar::u16);
  EXPECT_EQ(builtin_type("double16").size, 128U);
  EXPECT_EQ(builtin_type("float5").size, 0U);
  EXPECT_EQ(builtin_type("Particle").name, "Particle");
}

TEST(Structs, ArePaddedAndFlattened) {
  const Type type = type_t(R"(
    struct Pair { char key; short value; };
    typedef struct { char flag; float3 at; struct Pair pairs[2]; int grid[2][3]; struct { long id; }; } T;)");
  EXPECT_EQ(type.size, 80U);
  EXPECT_EQ(type.alignment, 16U);
  EXPECT_EQ(fields_of(type),
            "flag@0*1 at@16*3 pairs[0].key@32*1 pairs[0].value@34*1 pairs[1].key@36*1 "
            "pairs[1].value@38*1 grid@40*6 id@64*1 ");
}

TEST(Structs, MayBeCompletedAfterTheirTypedef) {
  EXPECT_EQ(type_t("typedef struct S T; struct S { int a, b; };").size, 8U);
}

TEST(Structs, TakeArraySizesFromConstantExpressions) {
  EXPECT_EQ(type_t("enum { A = 2, B }; typedef struct { char c[B * sizeof(int2) + (uchar)257 + "
                   "(~0u >> 31)]; } T;")
                .size,
            26U);
}

TEST(Structs, HaveNoSizeIfItDependsOnTheCompiler) {
  EXPECT_EQ(type_t("typedef struct { int a; char c[CHAR_BIT]; } T;").size, 0U);
}

TEST(Structs, ObeyPackingAndAlignment) {
  EXPECT_EQ(type_t("typedef struct __attribute__((packed)) { char c; int i; } T;").size, 5U);
  EXPECT_EQ(
      type_t("typedef struct { char c; int i; } __attribute__((__packed__, aligned(2))) T;").size,
      6U);
  EXPECT_EQ(type_t("typedef struct { char c; int i __attribute__((aligned(32))); } T;").size, 64U);
  EXPECT_EQ(type_t("typedef struct { char c; int i; } T __attribute__((packed));").size, 8U);
  EXPECT_EQ(
      type_t("#pragma pack(push, 2)\ntypedef struct { char c; int i; } T;\n#pragma pack(pop)\n")
          .size,
      6U);
  EXPECT_EQ(
      type_t("#pragma pack(push, 2)\n#pragma pack(pop)\ntypedef struct { char c; int i; } T;").size,
      8U);
}

TEST(Unions, AreAsLargeAsTheirLargestMemberAndCountAsBytes) {
  EXPECT_EQ(fields_of(type_t("typedef struct { char c; union { int i; char b[5]; } u; } T;")),
            "c@0*1 u@4*8 ");
}

TEST(Kernels, ReportTheirRequiredGroupFromAnyDeclaration) {
  const KernelFacts facts = last_kernel(
      "#define N 4\n__attribute__((reqd_work_group_size(2 * N, N, 1))) kernel void k(); kernel "
      "void k() {}");
  EXPECT_EQ(facts.required_group, (std::array<std::size_t, 3>{8, 4, 1}));
  EXPECT_TRUE(facts.sees_groups);
}

}  // namespace
}  // namespace tandem::analysis
