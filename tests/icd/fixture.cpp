#include "icd/fixture.hpp"

#include <filesystem>
#include <fstream>
#include <thread>

#include "icd/settings.hpp"
#include "platform/drivers.hpp"
#include "platform/process.hpp"
#include "platform/system.hpp"
#include "platform/text.hpp"

namespace icd_test {
namespace {

namespace system = tandem::platform;

std::filesystem::path reports_folder() {
  return system::from_utf8(system::environment("TANDEM_CACHE_DIR").value()) / "reports";
}

cl_platform_id load() {
  std::string split;
  for (const system::Device& member : system::discover().devices) split += member.info.id + "=1,";
  if (system::environment("TEST_SPLITS_EVENLY"))
    system::set_environment(tandem::icd::split_variable, split);
  std::filesystem::remove_all(reports_folder());
  std::filesystem::create_directories(reports_folder());
  system::set_environment(tandem::icd::reports_variable, system::to_utf8(reports_folder()));
  const system::LoadedDriver driver = system::load_driver(TANDEM_ICD_PATH);
  if (driver.platforms.size() != 1) throw std::runtime_error(driver.error);
  return driver.platforms.front();
}

void CL_CALLBACK note_error(const char* message, const void*, std::size_t, void* errors) {
  *static_cast<std::string*>(errors) += message;
}

}  // namespace

cl_platform_id platform() {
  static cl_platform_id loaded = load();
  return loaded;
}

const cl_icd_dispatch& api() {
  return **reinterpret_cast<const cl_icd_dispatch* const*>(platform());
}

cl_device_id device() {
  cl_device_id found = nullptr;
  EXPECT_CL(api().clGetDeviceIDs(platform(), CL_DEVICE_TYPE_GPU, 1, &found, nullptr));
  return found;
}

void Driver::SetUp() {
  context = keep(
      api().clCreateContextFromType(nullptr, CL_DEVICE_TYPE_DEFAULT, note_error, &errors, nullptr),
      api().clReleaseContext);
  queue = new_queue();
}

void Driver::TearDown() {
  EXPECT_CL(api().clFinish(queue));
  EXPECT_EQ(errors, "");
  for (; !releases_.empty(); releases_.pop_back()) releases_.back()();
}

cl_command_queue Driver::new_queue(cl_command_queue_properties properties) {
  return keep(api().clCreateCommandQueue(context, device(), properties, nullptr),
              api().clReleaseCommandQueue);
}

cl_event Driver::user_event() {
  return keep(api().clCreateUserEvent(context, nullptr), api().clReleaseEvent);
}

cl_mem Driver::buffer(std::size_t bytes, cl_mem_flags flags, void* host) {
  return keep(api().clCreateBuffer(context, flags, bytes, host, nullptr), api().clReleaseMemObject);
}

cl_mem Driver::buffer_of(Numbers values) {
  return buffer(values.size() * sizeof(cl_uint), CL_MEM_COPY_HOST_PTR, values.data());
}

cl_mem Driver::part(cl_mem whole, std::size_t origin, std::size_t bytes) {
  const cl_buffer_region region{origin, bytes};
  return keep(api().clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr),
              api().clReleaseMemObject);
}

cl_mem Driver::image(cl_image_format format, cl_image_desc description, cl_mem_flags flags,
                     void* host) {
  return keep(api().clCreateImage(context, flags, &format, &description, host, nullptr),
              api().clReleaseMemObject);
}

Numbers Driver::read(cl_mem memory) const {
  Numbers values(ask<std::size_t>(api().clGetMemObjectInfo, memory, CL_MEM_SIZE) / sizeof(cl_uint));
  EXPECT_CL(api().clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, values.size() * sizeof(cl_uint),
                                      values.data(), 0, nullptr, nullptr));
  return values;
}

cl_program Driver::program(const std::string& source) {
  const char* text = source.c_str();
  return keep(api().clCreateProgramWithSource(context, 1, &text, nullptr, nullptr),
              api().clReleaseProgram);
}

cl_kernel Driver::kernel_of(cl_program built, const char* name) {
  return keep(api().clCreateKernel(built, name, nullptr), api().clReleaseKernel);
}

cl_kernel Driver::kernel(const std::string& source, const char* name) {
  cl_program made = program(source);
  EXPECT_CL(api().clBuildProgram(made, 0, nullptr, nullptr, nullptr, nullptr))
      << ask_text(api().clGetProgramBuildInfo, made, device(), CL_PROGRAM_BUILD_LOG);
  return kernel_of(made, name);
}

cl_kernel Driver::bump() {
  return kernel("kernel void bump(global uint* a) { a[get_global_id(0)] += 1; }", "bump");
}

nlohmann::json Driver::reported(const std::string& name) const {
  EXPECT_CL(api().clFinish(queue));
  const auto file =
      reports_folder() / (std::to_string(system::process_id()) + tandem::icd::report_extension);
  // It is written at intervals. No load explains a minute.
  for (int tries = 0; tries < 3000; ++tries) {
    auto report = nlohmann::json::parse(system::read_own_file(file, 1 << 20).value_or("{}"));
    for (const nlohmann::json& entry : report["kernels"]) {
      if (entry["name"] == name) return entry;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  throw std::runtime_error("the report lacks " + name);
}

}  // namespace icd_test
