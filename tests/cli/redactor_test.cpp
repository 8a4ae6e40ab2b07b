#include "cli/redactor.hpp"

#include "platform/scratch.hpp"

namespace tandem::cli {
namespace {

using platform::ScopedVariable;

TEST(Redactor, KeepsTheSystemsPathsAndOrdinaryText) {
  for (const char* text : {"/usr/lib/libpocl.so.2 hung (see /etc/OpenCL/vendors/pocl.icd).",
                           "12 GB/s, read/write", R"(C:\Windows\System32\DriverStore\igdrcl64.dll)",
                           R"(HKLM\SYSTEM\Class\{4d36e968-e325-11ce-bfc1-08002be10318}\0001)"}) {
    EXPECT_EQ(Redactor()(text), text);
  }
}

TEST(Redactor, KeepsOnlyADriversNameOfOtherPaths) {
  const Redactor redact;

  EXPECT_EQ(redact("'/srv/team/libx.so.1': error in /data/plan.cl:3"),
            "'.../libx.so.1': error in ...:3");
  EXPECT_EQ(redact(R"(D:\work\x.dll and \\server\share\y)"), ".../x.dll and ...");
}

TEST(Redactor, HidesAHomeWithSpacesNamesAndUuids) {
  const ScopedVariable home("USERPROFILE", R"(C:\Users\First Last)");
  const ScopedVariable user("USERNAME", "ann");
  const ScopedVariable host("COMPUTERNAME", "DESK-7");
  const Redactor redact;

  EXPECT_EQ(redact(R"(no C:\Users\First Last\lib\x.dll)"), "no .../x.dll");
  EXPECT_EQ(redact("ann@DESK-7 cannot"), "...@... cannot");
  EXPECT_EQ(redact("GPU-12345678-aaaa-bbbb-cccc-123456789abc is lost"), "GPU-... is lost");
}

TEST(Redactor, CutsALongText) { EXPECT_EQ(Redactor()(" /" + std::string(1 << 20, 'x')), " ..."); }

}  // namespace
}  // namespace tandem::cli
