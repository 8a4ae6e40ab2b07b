/* Programs, options, images, matrix products and the caller's own OpenCL code, from C99. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "fixture.h"

/* features: program kernel_parameters */
static void a_program_lists_its_kernels_and_takes_options_for_each_device(void) {
  const char* text =
      "__kernel void mark(__global int* a, __constant float4* unused) { a[get_global_id(0)] = K; }";
  const char* const options[] = {"-DK=1", "-DK=2"};
  tandem_program* program;
  tandem_kernel* kernel;
  FAILS(tandem_build_per_device(engine, text, options, 1, &program), TANDEM_ARGUMENT_ERROR, "each");
  FAILS(tandem_build(engine, text, NULL, &program), TANDEM_BUILD_ERROR, "K");
  OK(tandem_build_per_device(engine, text, options, 2, &program));
  CHECK(!strcmp(tandem_program_kernel_name(program, 0), "mark"));
  CHECK(!tandem_program_kernel_name(program, 1));
  FAILS(tandem_program_kernel(program, "other", &kernel), TANDEM_ARGUMENT_ERROR, "mark");
  OK(tandem_program_kernel(program, "mark", &kernel));
  tandem_program_free(program);
  const tandem_argument arguments[] = {tandem_out(ints(result, N), tandem_per_item(1)),
                                       {TANDEM_NULL_BUFFER}};

  OK(tandem_kernel_wait_until_built(kernel));
  OK(tandem_run(engine, &split, kernel, &line, arguments, 2));

  CHECK(result[0] == 1 && result[N - 1] == 2);
  const tandem_parameter* second = tandem_kernel_parameter(kernel, 1);
  CHECK(!strcmp(second->name, "unused") && !strcmp(second->kind, "constant") && second->read_only);
  CHECK(second->type == TANDEM_F32 && second->lanes == 4 && second->size == 16);
  CHECK(!tandem_kernel_parameter(kernel, 2));
  tandem_kernel_free(kernel);
}

/* features: device trace */
static void a_run_on_one_device_is_drawn_and_traced(void) {
  tandem_report* report;
  char *svg, *json;
  const tandem_argument pixels = tandem_inout(ints(result, N), tandem_anywhere());

  OK(run("brighten", &(tandem_run_options){.device = &(size_t){1}, .report = &report}, line,
         &pixels, 1));
  OK(tandem_report_svg(report, &svg));
  OK(tandem_trace(&report, 1, &json));

  CHECK(report->devices[1].items == N && !strcmp(report->kernel, "brighten"));
  CHECK(strstr(svg, "<svg") && strstr(json, "brighten"));
  FAILS(run("brighten", &(tandem_run_options){.device = &(size_t){2}}, line, &pixels, 1),
        TANDEM_ARGUMENT_ERROR, "device");
  tandem_text_free(svg);
  tandem_text_free(json);
  tandem_report_free(report);
}

/* features: wrapping_halo explain */
static void a_wrapping_halo_brings_only_the_element_from_the_other_end(void) {
  tandem_engine* copying;
  tandem_kernel* kernel;
  tandem_report* report;
  char* text;
  OK(tandem_engine_create(
      &(tandem_engine_options){.no_in_place = true, .no_inferred_reaches = true}, &copying));
  OK(tandem_compile(copying, source, "rotate_left", NULL, &kernel));
  tandem_run_options options = split;
  options.report = &report;
  const tandem_argument arguments[] = {
      tandem_in(ints(counting, N), tandem_wrapping_halo(tandem_per_item(1), 1)),
      tandem_out(ints(result, N), tandem_per_item(1))};

  OK(tandem_run(copying, &options, kernel, &line, arguments, 2));
  OK(tandem_explain(copying, kernel, &line, arguments, 2, &text));

  for (int i = 0; i < N; ++i) CHECK(result[i] == (i + 1) % N);
  CHECK(report->devices[1].bytes_in > 2 * N && report->devices[1].bytes_in <= 4 * (N + 2));
  CHECK(strstr(text, "declared") != NULL);
  tandem_text_free(text);
  tandem_report_free(report);
  tandem_kernel_free(kernel);
  tandem_engine_free(copying);
}

/* features: image sampler rgb_image bgra_image row_pitch */
static void padded_rgb_pixels_are_sampled_into_bgra_ones(void) {
  const uint8_t rgb[] = {10, 20, 30, 99, 40, 50, 60};
  uint8_t bgra[8];
  tandem_argument arguments[] = {
      tandem_as_image(tandem_in(tandem_host(TANDEM_U8, rgb, 7), tandem_anywhere()),
                      (tandem_image){1, 2, .channels = 3, .row_pitch = 4}),
      tandem_as_sampler((tandem_sampler){TANDEM_CLAMP_TO_EDGE}),
      tandem_as_image(tandem_out(tandem_host(TANDEM_BYTES, bgra, 8), tandem_anywhere()),
                      (tandem_image){1, 2, .channels = 4, .bgra = true, .type = TANDEM_U8})};

  OK(run("tint", NULL, (tandem_grid){2, {1, 2}}, arguments, 3));
  CHECK(!memcmp(bgra, (uint8_t[]){33, 22, 11, 1, 33, 22, 11, 1}, 8));

  arguments[1].sampler.edge = TANDEM_CLAMP;
  OK(run("tint", NULL, (tandem_grid){2, {1, 2}}, arguments, 3));
  CHECK(!memcmp(bgra, (uint8_t[]){3, 2, 1}, 3));

  arguments[1].sampler.edge = TANDEM_REPEAT;
  FAILS(run("tint", NULL, (tandem_grid){2, {1, 2}}, arguments, 3), TANDEM_ARGUMENT_ERROR,
        "normalized_coordinates");
}

/* features: packed_pixels */
static void an_integer_is_a_uchar4_or_a_pixel_of_an_image(void) {
  int32_t pixel = 0x10203040;
  const tandem_image argb = {1, 1, .channels = 4, .bgra = true, .packed = true};
  const tandem_argument in_place = tandem_inout(ints(&pixel, 1), tandem_anywhere());
  const tandem_argument images[] = {
      tandem_as_image(tandem_in(ints(&pixel, 1), tandem_anywhere()), argb),
      tandem_as_sampler((tandem_sampler){TANDEM_CLAMP_TO_EDGE}),
      tandem_as_image(tandem_out(ints(result, 1), tandem_anywhere()), argb)};

  OK(run("brighten", NULL, (tandem_grid){1, {1}}, &in_place, 1));
  OK(run("tint", NULL, (tandem_grid){2, {1, 1}}, images, 3));

  CHECK(pixel == 0x14233241 && result[0] == 0x14243444);
}

/* features: gemm */
static void matrices_are_multiplied(void) {
  const float a[] = {1, 2, 3, 4, 5, 6}, b[] = {1, 0, 2};
  float c[] = {1, 1};

  OK(tandem_gemm(engine, &(tandem_run_options){.device = &(size_t){0}}, 2, 1, 3, 2,
                 tandem_host(TANDEM_F32, a, 6), tandem_host(TANDEM_F32, b, 3), 10,
                 tandem_host(TANDEM_F32, c, 2)));

  CHECK(c[0] == 24 && c[1] == 42);
}

static bool write_sevens(void* succeeds, const uint64_t* begin, const uint64_t* end,
                         void* const* arrays) {
  for (uint64_t i = *begin; i < *end; ++i) ((int32_t*)arrays[0])[i] = 7;
  return *(const bool*)succeeds;
}

/* features: host_function */
static void the_host_works_in_place_of_a_device(void) {
  bool succeeds = true;
  const tandem_run_options options = {(double[]){0, 0, 1}, 3, .context = &succeeds,
                                      .host = write_sevens};
  const tandem_argument pixels = tandem_inout(ints(result, N), tandem_per_item(1));

  OK(run("brighten", &options, line, &pixels, 1));
  for (int i = 0; i < N; ++i) CHECK(result[i] == 7);

  succeeds = false;
  FAILS(run("brighten", &options, line, &pixels, 1), TANDEM_OTHER_ERROR, "host's function");
}

static int copy_piece(void* context, const tandem_piece* piece) {
  const tandem_device_pointer from = piece->arrays[0], to = piece->arrays[1];
  const size_t first = 4 * *piece->begin;
  (void)context;
  return clEnqueueCopyBuffer(piece->queue, from.buffer, to.buffer, from.offset + first,
                             to.offset + first, 4 * *piece->end - first, 0, NULL, NULL);
}

/* features: routine */
static void a_routine_enqueues_each_piece_itself(void) {
  tandem_report* report;
  tandem_run_options options = split;
  options.report = &report;
  const tandem_argument arguments[] = {tandem_in(ints(counting, N), tandem_per_item(1)),
                                       tandem_out(ints(result, N), tandem_per_item(1))};

  OK(tandem_run_routine(engine, &options, &(tandem_routine){"copy", copy_piece}, &line, arguments,
                        2));

  CHECK(!memcmp(result, counting, sizeof counting) && report->devices[1].items == N / 2);
  tandem_report_free(report);
}

/* features: own_handles */
static void an_engine_adopts_the_callers_devices_context_and_buffer(void) {
  cl_platform_id platform;
  cl_device_id device;
  tandem_engine *on_device, *on_context;
  tandem_devices* used;
  tandem_array* array;
  CHECK(!clGetPlatformIDs(1, &platform, NULL));
  CHECK(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof counting, counting, NULL);

  OK(tandem_engine_on_devices(&device, 1, NULL, &on_device));
  OK(tandem_engine_devices(on_device, &used));
  OK(tandem_engine_on_context(context, NULL, &on_context));
  OK(tandem_array_adopt(on_context, buffer, TANDEM_I32, 0, 2, &array));
  OK(tandem_enqueue_copy(on_context, ints(counting + 8, 2), tandem_resident(array), NULL));
  OK(tandem_array_settle(array));

  CHECK(!clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 12, result, 0, NULL, NULL));
  CHECK(used->count == 1 && result[0] == 8 && result[1] == 9 && result[2] == 2);
  tandem_array_free(array);
  tandem_devices_free(used);
  tandem_engine_free(on_device);
  tandem_engine_free(on_context);
  clReleaseMemObject(buffer);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
}

int main(int argc, char** argv) {
  void (*const tests[])(void) = {a_program_lists_its_kernels_and_takes_options_for_each_device,
                                 a_run_on_one_device_is_drawn_and_traced,
                                 a_wrapping_halo_brings_only_the_element_from_the_other_end,
                                 padded_rgb_pixels_are_sampled_into_bgra_ones,
                                 an_integer_is_a_uchar4_or_a_pixel_of_an_image,
                                 matrices_are_multiplied,
                                 the_host_works_in_place_of_a_device,
                                 a_routine_enqueues_each_piece_itself,
                                 an_engine_adopts_the_callers_devices_context_and_buffer};
  return run_tests(tests, sizeof tests / sizeof *tests, argc, argv);
}
