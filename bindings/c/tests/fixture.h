/* What the C tests share. Each program runs on two real devices, and takes the path of
 * test_kernels.cl. */
#pragma once
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tandem/tandem.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) CHECK((call) == TANDEM_OK)
#define FAILS(call, status, words) CHECK((call) == (status) && strstr(tandem_last_error(), words))

enum { N = 4096 };

static char source[8192];
static tandem_engine* engine;
static const double halves[] = {1, 1};
static const tandem_run_options split = {.split = halves, .split_count = 2};
static const tandem_grid line = {1, {N}};
static int32_t counting[N], result[2 * N];

static void check(int passed, const char* condition, int at) {
  if (passed) return;
  fprintf(stderr, "Line %d: %s\nLast error: %s\n", at, condition, tandem_last_error());
  exit(1);
}

static tandem_data ints(const int32_t* values, size_t count) {
  return tandem_host(TANDEM_I32, values, count);
}

static tandem_status run(const char* name, const tandem_run_options* options, tandem_grid grid,
                         const tandem_argument* arguments, size_t count) {
  tandem_kernel* kernel;
  OK(tandem_compile(engine, source, name, NULL, &kernel));
  const tandem_status status = tandem_run(engine, options, kernel, &grid, arguments, count);
  tandem_kernel_free(kernel);
  return status;
}

static int run_tests(void (*const* tests)(void), size_t count, int argc, char** argv) {
  FILE* file = argc == 2 ? fopen(argv[1], "r") : NULL;
  CHECK(file && fread(source, 1, sizeof source - 1, file) > 0 && feof(file));
  fclose(file);
  for (int i = 0; i < N; ++i) counting[i] = i;

  tandem_kernel* held;
  /* Other languages' tests time these kernels with other values, which would size the pieces. */
  OK(tandem_engine_create(&(tandem_engine_options){.no_disk_cache = true}, &engine));
  OK(tandem_compile(engine, source, "add", NULL, &held));
  for (size_t t = 0; t < count; ++t) {
    memset(result, 0xFF, sizeof result);
    tests[t]();
  }
  tandem_engine_free(engine);
  tandem_kernel_free(held); /* Handles are freed in any order. */
  printf("%zu tests passed.\n", count);
  return 0;
}
