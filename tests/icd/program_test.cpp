#include <filesystem>
#include <fstream>

#include "icd/fixture.hpp"
#include "platform/system.hpp"

namespace icd_test {
namespace {

class Programs : public Driver {
 protected:
  cl_program compiled(const std::string& source, const char* options = nullptr,
                      cl_program header = nullptr) {
    cl_program unit = program(source);
    const char* name = "shared.h";
    EXPECT_CL(api().clCompileProgram(unit, 0, nullptr, options, header ? 1 : 0,
                                     header ? &header : nullptr, header ? &name : nullptr, nullptr,
                                     nullptr));
    return unit;
  }

  cl_program linked(const std::vector<cl_program>& units, const char* options = nullptr) {
    return keep(api().clLinkProgram(context, 0, nullptr, options, units.size(), units.data(),
                                    nullptr, nullptr, nullptr),
                api().clReleaseProgram);
  }

  static std::string binary_of(cl_program built) {
    std::string binary(ask<std::size_t>(api().clGetProgramInfo, built, CL_PROGRAM_BINARY_SIZES),
                       '\0');
    char* first = binary.data();
    EXPECT_CL(api().clGetProgramInfo(built, CL_PROGRAM_BINARIES, sizeof first,
                                     static_cast<void*>(&first), nullptr));
    return binary;
  }

  cl_program load(const std::string& binary, cl_int* status = nullptr) {
    cl_device_id one = device();
    const std::size_t size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    return api().clCreateProgramWithBinary(context, 1, &one, &size, &bytes, nullptr, status);
  }

  Numbers result_of(cl_program built, const char* name) {
    cl_mem values = buffer_of(counting(1024));
    run(kernel_of(built, name), {1024}, values);
    return read(values);
  }
};

TEST_F(Programs, AFailedBuildHasTheCompilersLogAndNoKernels) {
  cl_program broken = program("kernel void k() {\n  no_such_name = 1;\n}");

  EXPECT_EQ(api().clBuildProgram(broken, 0, nullptr, nullptr, nullptr, nullptr),
            CL_BUILD_PROGRAM_FAILURE);

  EXPECT_THAT(ask_text(api().clGetProgramBuildInfo, broken, device(), CL_PROGRAM_BUILD_LOG),
              testing::HasSubstr(":2:"));
  cl_int status = CL_SUCCESS;
  EXPECT_EQ(api().clCreateKernel(broken, "k", &status), nullptr);
  EXPECT_EQ(status, CL_INVALID_PROGRAM_EXECUTABLE);
  EXPECT_EQ(api().clBuildProgram(broken, 0, nullptr, "-no-such-option", nullptr, nullptr),
            CL_INVALID_BUILD_OPTIONS);
}

TEST_F(Programs, ABinaryOutlivesTheFilesThatItsSourceIncluded) {
  const std::string folder = tandem::platform::environment("TANDEM_CACHE_DIR").value();
  std::ofstream(folder + "/step.h") << "#define STEP (BASE + 2)\n";
  cl_program built = program(
      "#include \"step.h\"\nkernel void add(global uint* a) { a[get_global_id(0)] += STEP; }");
  EXPECT_CL(api().clBuildProgram(built, 0, nullptr, ("-DBASE=5 -I \"" + folder + '"').c_str(),
                                 nullptr, nullptr));
  const std::string binary = binary_of(built);
  std::filesystem::remove(folder + "/step.h");

  cl_program loaded = keep(load(binary), api().clReleaseProgram);
  EXPECT_CL(api().clBuildProgram(loaded, 0, nullptr, nullptr, nullptr, nullptr));

  EXPECT_EQ(result_of(loaded, "add"), counting(1024, 7));
  for (const std::string& damaged : {binary.substr(0, binary.size() / 2), binary.substr(1)}) {
    cl_int status = CL_SUCCESS;
    EXPECT_EQ(load(damaged, &status), nullptr);
    EXPECT_EQ(status, CL_INVALID_BINARY);
  }
}

TEST_F(Programs, EachBuildKeepsTheHeaderThatItSawOnEveryDevice) {
  const std::string folder = tandem::platform::environment("TANDEM_CACHE_DIR").value();
  std::vector<cl_program> builds;
  // The second device falls behind, and builds some of these only when they are launched.
  for (int step = 0; step < 4; ++step) {
    std::ofstream(folder + "/tuning.h") << "#define STEP " << step << "\n";
    builds.push_back(
        program("#include \"tuning.h\"\nkernel void tuned(global uint* a) { a[get_global_id(0)] += "
                "STEP; }"));
    EXPECT_CL(api().clBuildProgram(builds.back(), 0, nullptr,
                                   ("-cl-kernel-arg-info -I \"" + folder + '"').c_str(), nullptr,
                                   nullptr));
  }
  std::ofstream(folder + "/tuning.h") << "#define STEP 99\n";

  for (cl_uint step = 0; step < builds.size(); ++step)
    EXPECT_TRUE(result_of(builds[step], "tuned") == counting(1024, step)) << step;
  cl_program loaded = keep(load(binary_of(builds[1])), api().clReleaseProgram);
  EXPECT_CL(api().clBuildProgram(loaded, 0, nullptr, nullptr, nullptr, nullptr));
  EXPECT_TRUE(result_of(loaded, "tuned") == counting(1024, 1));
  std::filesystem::remove(folder + "/tuning.h");
  EXPECT_EQ(
      ask_text(api().clGetKernelArgInfo, kernel_of(builds[0], "tuned"), 0, CL_KERNEL_ARG_NAME),
      "a");
}

TEST_F(Programs, LinkedUnitsKeepTheHeadersThatTheySaw) {
  const std::string folder = tandem::platform::environment("TANDEM_CACHE_DIR").value();
  const auto with_header = [&](int value, const std::string& source) {
    std::ofstream(folder + "/value.h") << "#ifndef VALUE\n#define VALUE " << value << "\n#endif\n";
    return compiled("#include \"value.h\"\n" + source, ("-I " + folder).c_str());
  };
  cl_program first = with_header(1, "uint first(void) { return VALUE; }");
  cl_program second = with_header(20,
                                  "uint first(void); kernel void both(global uint* a) { "
                                  "a[get_global_id(0)] += first() + VALUE; }");
  std::filesystem::remove(folder + "/value.h");

  EXPECT_TRUE(result_of(linked({first, second}), "both") == counting(1024, 21));
}

TEST_F(Programs, PlainUnitsThatAreLinkedAreStillShared) {
  cl_program whole = linked({compiled("uint next(uint x); kernel void joined(global uint* a) {"
                                      "  a[get_global_id(0)] = next(a[get_global_id(0)]); }"),
                             compiled("uint next(uint x) { return x + 1; }")});

  EXPECT_EQ(result_of(whole, "joined"), counting(1024, 1));
  EXPECT_EQ(reported("joined")["shared_launches"], 1);
}

TEST_F(Programs, LinkedUnitsKeepTheirOwnMacrosAndRunUnchangedOnOneDevice) {
  cl_program header = program("uint more(uint x);");
  cl_program library =
      linked({compiled("uint more(uint x) { return x + N; }", "-DN=100")}, "-create-library");
  cl_program whole =
      linked({compiled("#include \"shared.h\"\nkernel void apart(global uint* a, global uint* b) {"
                       "  b[get_global_id(0)] = more(a[get_global_id(0)]) + N; }",
                       "-DN=1", header),
              library});
  cl_mem values = buffer_of(counting(2048));

  // The two arguments overlap, and an unchanged kernel can only be given them as sub-buffers.
  run(kernel_of(whole, "apart"), {1024}, values, part(values, 4096, 4096));

  const Numbers seen = read(values);
  EXPECT_EQ(Numbers(seen.begin() + 1024, seen.end()), counting(1024, 101));
  EXPECT_THAT(reported("apart")["reason"].get<std::string>(), testing::HasSubstr("was linked"));
}

TEST_F(Programs, ArgumentInfoDescribesTheKernelAsItWasWritten) {
  cl_program built =
      program("typedef float real; kernel void k(global const real* restrict weights) {}");
  EXPECT_CL(api().clBuildProgram(built, 0, nullptr, "-cl-kernel-arg-info", nullptr, nullptr));
  cl_kernel k = kernel_of(built, "k");

  EXPECT_EQ(ask<cl_uint>(api().clGetKernelInfo, k, CL_KERNEL_NUM_ARGS), 1);
  EXPECT_EQ(ask_text(api().clGetKernelArgInfo, k, 0, CL_KERNEL_ARG_NAME), "weights");
  EXPECT_EQ(ask_text(api().clGetKernelArgInfo, k, 0, CL_KERNEL_ARG_TYPE_NAME), "real*");
  EXPECT_EQ(api().clBuildProgram(built, 0, nullptr, nullptr, nullptr, nullptr),
            CL_INVALID_OPERATION);
}

}  // namespace
}  // namespace icd_test
