/* Every job through Tandem's C interface. The protocol is in benchmarks/README.md. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tandem/tandem.h>
#include <time.h>

enum { slot_a, slot_b, slot_out, slots };

static tandem_engine* engine;
static tandem_kernel* kernel;
static char great_circle[4096];
static size_t element_bytes;
static void* host[slots];
static tandem_array* arrays[slots];
static size_t counts[slots];
/* The host's arrays, or the resident ones. */
static tandem_data data[slots];
static const tandem_query of_a = {data, 1};

static void require(bool condition, const char* failure) {
  if (condition) return;
  fprintf(stderr, "%s\n", failure);
  exit(1);
}

static void check(tandem_status status) {
  if (status != TANDEM_OK) require(false, tandem_last_error());
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static size_t read_file(const char* path, void* to, size_t most_bytes) {
  FILE* file = fopen(path, "rb");
  require(file, path);
  const size_t bytes = fread(to, 1, most_bytes, file);
  fclose(file);
  return bytes;
}

/* ---- Jobs ---- */

static double real(tandem_number number) {
  return number.type == TANDEM_F32 ? number.as.f32 : number.as.f64;
}

static tandem_number integer(int32_t value) { return (tandem_number){TANDEM_I32, {.i32 = value}}; }

static double done(tandem_status status) {
  check(status);
  return 0;
}

static double launch(tandem_reach input, tandem_reach output) {
  const tandem_argument arguments[] = {tandem_in(data[slot_a], input),
                                       tandem_in(data[slot_b], input),
                                       tandem_out(data[slot_out], output)};
  return done(
      tandem_run(engine, NULL, kernel, &(tandem_grid){1, {counts[slot_out]}}, arguments, 3));
}

static double add(void) { return launch(tandem_per_item(1), tandem_per_item(1)); }
static double add_undeclared(void) { return launch(tandem_anywhere(), tandem_anywhere()); }
static double haversine(void) {
  return launch(tandem_halo(tandem_per_item(1), 1), tandem_per_item(1));
}

static double stencil(void) {
  const size_t width = (size_t)sqrt((double)counts[slot_out]);
  const tandem_argument arguments[] = {
      tandem_in(data[slot_a], tandem_halo(tandem_per_row(width), 1)),
      tandem_out(data[slot_out], tandem_per_row(width))};
  const tandem_grid grid = {2, {width, counts[slot_out] / width}};
  return done(tandem_run(engine, NULL, kernel, &grid, arguments, 2));
}

static double total(const tandem_query* query) {
  tandem_number sum;
  check(tandem_reduce(engine, NULL, query, NULL, &sum));
  return real(sum);
}

static double sum(void) { return total(&of_a); }

static double pipeline(void) {
  const tandem_step steps[] = {{TANDEM_FILTER, .function = {"y > 0"}},
                               {TANDEM_MAP, TANDEM_F32, {"x * y"}}};
  return total(&(tandem_query){data, 2, steps, 2});
}

static double track_length(void) {
  const tandem_step steps[] = {
      {TANDEM_ADJACENT}, {TANDEM_MAP, TANDEM_F64, {"great_circle_km(x, y, z, w)", great_circle}}};
  return total(&(tandem_query){data, 2, steps, 2});
}

static double transform(void) {
  const tandem_step step = {TANDEM_MAP, TANDEM_F32, {"2 * x + y"}};
  return done(tandem_copy(engine, NULL, &(tandem_query){data, 2, &step, 1}, data[slot_out], NULL));
}

static double min_max(void) {
  tandem_extremes found;
  check(tandem_min_max(engine, NULL, &of_a, &found));
  return real(found.max) - real(found.min);
}

static const tandem_step negative = {TANDEM_FILTER, .function = {"x < 0"}};
static const tandem_query negatives = {data, 1, &negative, 1};

static double count_if(void) {
  uint64_t count = 0;
  check(tandem_count(engine, NULL, &negatives, &count));
  return (double)count;
}

static double copy_if(void) {
  uint64_t count = 0;
  check(tandem_copy(engine, NULL, &negatives, data[slot_out], &count));
  return (double)count;
}

typedef struct Kept {
  int32_t* values;
  uint64_t count;
} Kept;

static void* make_room(void* context, uint64_t count) {
  Kept* const kept = context;
  *kept = (Kept){malloc(count * sizeof *kept->values), count};
  return kept->values;
}

static double collect(void) {
  Kept kept = {NULL};
  check(tandem_collect(engine, NULL, &negatives, make_room, &kept));
  require(kept.values, "Nothing was collected.");
  const double number = (double)kept.count + kept.values[kept.count - 1];
  free(kept.values);
  return number;
}

static double scan(void) {
  return done(tandem_inclusive_scan(engine, NULL, &of_a, data[slot_out], NULL));
}
static double exclusive_scan(void) {
  return done(tandem_exclusive_scan(engine, NULL, &of_a, data[slot_out], NULL, NULL));
}
static double histogram(void) {
  return done(tandem_histogram(engine, NULL, &of_a, data[slot_out], -0x1p31, 0x1p31));
}
static double sort(void) { return done(tandem_sort(engine, NULL, data[slot_out], NULL, false)); }
static double sort_by_key(void) {
  return done(tandem_sort(engine, NULL, data[slot_b], &data[slot_out], false));
}
static double fill(void) { return done(tandem_fill(engine, NULL, data[slot_out], integer(7))); }
static double iota(void) { return done(tandem_iota(engine, NULL, data[slot_out], integer(0))); }
static double uniform(void) { return done(tandem_random_uniform(engine, NULL, data[slot_out], 1)); }
static double normal(void) { return done(tandem_random_normal(engine, NULL, data[slot_out], 1)); }

typedef struct Job {
  const char* name;
  double (*call)(void);
  const char* kernel;
} Job;

static const Job jobs[] = {{"add", add, "vector_add"},
                           {"add_undeclared", add_undeclared, "vector_add"},
                           {"haversine", haversine, "haversine"},
                           {"stencil", stencil, "heat"},
                           {"transform", transform},
                           {"sum", sum},
                           {"pipeline", pipeline},
                           {"min_max", min_max},
                           {"random", uniform},
                           {"normal", normal},
                           {"track_length", track_length},
                           {"count_if", count_if},
                           {"copy_if", copy_if},
                           {"scan", scan},
                           {"exclusive_scan", exclusive_scan},
                           {"collect", collect},
                           {"histogram", histogram},
                           {"sort", sort},
                           {"sort_by_key", sort_by_key},
                           {"fill", fill},
                           {"iota", iota},
                           {NULL}};
static const Job* job = jobs;

/* Restores what a sort has sorted. */
static void before(void) {
  if (job->call == sort) check(tandem_copy(engine, NULL, &of_a, data[slot_out], NULL));
  if (job->call != sort_by_key) return;
  check(tandem_copy(engine, NULL, &of_a, data[slot_b], NULL));
  iota();
}

/* ---- Commands ---- */

/* Copies between the host's array and the resident one, if there is one. */
static void transfer(int slot, tandem_access access) {
  if (!arrays[slot]) return;
  tandem_view* view;
  check(tandem_view_create(arrays[slot], access, 0, counts[slot], &view));
  void* const there = tandem_view_data(view);
  const bool fetch = access == TANDEM_READ;
  memcpy(fetch ? host[slot] : there, fetch ? there : host[slot], counts[slot] * element_bytes);
  tandem_view_free(view);
}

static void read_source(const char* name, char* to, size_t room) {
  char path[64];
  snprintf(path, sizeof path, "kernels/%s.cl", name);
  to[read_file(path, to, room - 1)] = '\0';
}

static bool prepare(const char* name, const char* type_name, const char* place) {
  for (job = jobs; job->name && strcmp(job->name, name) != 0;) ++job;
  if (!job->name || strcmp(place, "pinned") == 0) return false;
  const bool wide = type_name[1] == '6';
  const tandem_type type = (type_name[0] == 'f' ? (tandem_type[]){TANDEM_F32, TANDEM_F64}
                                                : (tandem_type[]){TANDEM_I32, TANDEM_I64})[wide];
  element_bytes = wide ? 8 : 4;
  for (int slot = 0; slot < slots; ++slot) {
    host[slot] = calloc(counts[slot], element_bytes);
    require(host[slot], "There is no memory for the arrays.");
    if (slot != slot_out)
      read_file(slot == slot_a ? "a" : "b", host[slot], counts[slot] * element_bytes);
    data[slot] = tandem_host(type, host[slot], counts[slot]);
    if (strcmp(place, "resident") != 0) continue;
    check(tandem_array_create(engine, type, 0, counts[slot], &arrays[slot]));
    transfer(slot, TANDEM_OVERWRITE);
    data[slot] = tandem_resident(arrays[slot]);
  }
  if (job->kernel) {
    char source[4096];
    read_source(job->kernel, source, sizeof source);
    check(tandem_compile(engine, source, job->kernel, NULL, &kernel));
  }
  return true;
}

static void time_calls(double seconds) {
  const double end = now() + seconds;
  do {
    before();
    const double start = now();
    job->call();
    printf("%.9f ", now() - start);
  } while (now() < end);
}

static double call_and_save(void) {
  memset(host[slot_out], 0, counts[slot_out] * element_bytes);
  transfer(slot_out, TANDEM_OVERWRITE);
  before();
  const double number = job->call();
  transfer(slot_out, TANDEM_READ);
  FILE* file = fopen("out", "wb");
  require(file, "The output cannot be written.");
  fwrite(host[slot_out], element_bytes, counts[slot_out], file);
  fclose(file);
  return number;
}

static void drop(void) {
  for (int slot = 0; slot < slots; ++slot) {
    free(host[slot]);
    tandem_array_free(arrays[slot]);
    host[slot] = arrays[slot] = NULL;
  }
  tandem_kernel_free(kernel);
  kernel = NULL;
}

int main(void) {
  static char replies[1 << 20]; /* So that nothing is written between calls. */
  setvbuf(stdout, replies, _IOLBF, sizeof replies);
  check(tandem_engine_create(NULL, &engine));
  read_source("great_circle", great_circle, sizeof great_circle);
  puts("ready");
  for (char line[256]; fgets(line, sizeof line, stdin); puts("")) {
    char name[32];
    char type[4];
    char place[16];
    /* NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the runner writes these. */
    if (sscanf(line, "prepare %31s %3s %15s %zu %zu %zu", name, type, place, &counts[slot_a],
               &counts[slot_b], &counts[slot_out]) == 6) {
      fputs(prepare(name, type, place) ? "ready" : "lacks", stdout);
    } else if (strncmp(line, "time ", 5) == 0) {
      time_calls(strtod(line + 5, NULL));
    } else if (strcmp(line, "check\n") == 0) {
      printf("%.17g", call_and_save());
    } else {
      drop();
    }
  }
  tandem_engine_free(engine);
  return 0;
}
