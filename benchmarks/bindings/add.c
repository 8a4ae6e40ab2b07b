/* See calls.py. */
#define _POSIX_C_SOURCE 199309L
#include <stdio.h>
#include <stdlib.h>
#include <tandem/tandem.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

static tandem_data filled(size_t items, float value) {
  float* values = malloc(items * sizeof(float));
  for (size_t i = 0; values && i < items; ++i) values[i] = value;
  return tandem_host(TANDEM_F32, values, items);
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const size_t items = strtoul(argv[2], NULL, 10);
  const tandem_data a = filled(items, 1), b = filled(items, 2), c = filled(items, -1);
  tandem_engine* engine;
  tandem_kernel* add;
  tandem_status status = tandem_engine_create(NULL, &engine);
  if (!status) status = tandem_compile(engine, argv[1], "vector_add", NULL, &add);

  for (int call = atoi(argv[3]); call > 0 && !status; --call) {
    const double start = now();
    const tandem_reach own = tandem_per_item(1);
    const tandem_argument arguments[] = {tandem_in(a, own), tandem_in(b, own), tandem_out(c, own)};
    tandem_report* report = NULL;
    status = tandem_run(engine, &(tandem_run_options){.report = &report}, add,
                        &(tandem_grid){1, {items}}, arguments, 3);
    if (report) printf("%.9f %.9f\n", now() - start, report->seconds);
    tandem_report_free(report);
  }
  if (status) return fprintf(stderr, "%s\n", tandem_last_error()), 1;
  tandem_kernel_free(add);
  tandem_engine_free(engine);
  return ((const float*)c.host)[items - 1] == 3 ? 0 : 1;
}
