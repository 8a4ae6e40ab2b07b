/* Launches, arrays, queries and the queue, from C99. */
#include "fixture.h"

static void devices_are_listed_and_selected(void) {
  tandem_devices *all, *used;
  OK(tandem_list_devices(&all));
  OK(tandem_engine_devices(engine, &used));
  CHECK(all->count == 2 && used->count == 2);
  CHECK(!strcmp(all->devices[1].id, used->devices[1].id) && !strcmp(all->devices[1].kind, "CPU"));
  tandem_devices_free(all);
  tandem_devices_free(used);

  tandem_engine* other = NULL;
  FAILS(tandem_engine_create(&(tandem_engine_options){.devices = "abacus"}, &other),
        TANDEM_ARGUMENT_ERROR, "abacus");
  CHECK(other == NULL);
}

static void a_stencil_is_split_and_reported(void) {
  tandem_report* report;
  tandem_run_options options = split;
  options.report = &report;
  const tandem_argument arguments[] = {
      tandem_in(ints(counting, N), tandem_halo(tandem_per_row(64), 1)),
      tandem_out(ints(result, N), tandem_per_row(64))};

  OK(run("smooth", &options, (tandem_grid){2, {64, 64}}, arguments, 2));

  for (int i = 0; i < N; ++i) CHECK(result[i] == (i < 64 || i >= N - 64 ? -1 : 2 * i));
  CHECK(report->device_count == 2 && report->devices[0].items == N / 2 && report->seconds > 0);
  const char* text;
  OK(tandem_report_text(report, &text));
  CHECK(strstr(text, report->devices[1].name) && strstr(text, report->reason));
  tandem_report_free(report);
}

static void a_report_says_what_limited_the_run_and_what_would_help(void) {
  tandem_report* report;
  const tandem_argument arguments[] = {tandem_in(ints(counting, N), tandem_anywhere()),
                                       tandem_out(ints(result, N), tandem_per_item(1))};

  OK(run("reverse", &(tandem_run_options){.report = &report, .verify = true}, (tandem_grid){1, {N}},
         arguments, 2));

  CHECK(report->limit[0] && strstr("launch build transfer compute", report->limit));
  CHECK(strstr(report->advice, "leave verify off") != NULL);
  tandem_report_free(report);
}

static void appended_and_reduced_arguments_are_joined(void) {
  int32_t count = 0, top = 0;
  const tandem_argument input = tandem_in(ints(counting, N), tandem_per_item(1));
  const tandem_argument odd[] = {input, tandem_out(ints(result, N), tandem_appended(2)),
                                 tandem_inout(ints(&count, 1), tandem_anywhere())};
  const tandem_argument most[] = {input, tandem_inout(ints(&top, 1), tandem_reduced(TANDEM_MAX))};

  OK(run("odd_ones", &split, line, odd, 3));
  OK(run("largest", &split, line, most, 2));
  OK(tandem_sort(engine, &split, ints(result, N / 2), NULL, false));

  CHECK(count == N / 2 && top == N - 1);
  for (int i = 0; i < count; ++i) CHECK(result[i] == 2 * i + 1);
}

/* One range for each element, which is more than there is room for at first. */
static size_t mirrored(void* context, const uint64_t* begin, const uint64_t* end,
                       tandem_elements* ranges, size_t room) {
  const uint64_t last = *(const uint64_t*)context;
  for (uint64_t i = *begin; i < *end && i - *begin < room; ++i) {
    ranges[i - *begin] = (tandem_elements){last - i, last - i + 1};
  }
  return *end - *begin;
}

/* features: touches */
static void a_callback_declares_any_reach_and_verify_finds_a_false_one(void) {
  uint64_t last = N - 1;
  tandem_argument arguments[] = {tandem_in(ints(counting, N), tandem_touches(mirrored, &last)),
                                 tandem_out(ints(result, N), tandem_per_item(1))};
  tandem_run_options options = split;
  options.verify = true;

  OK(run("reverse", &options, line, arguments, 2));
  for (int i = 0; i < N; ++i) CHECK(result[i] == N - 1 - i);

  arguments[0].reach = tandem_per_item(1);
  FAILS(run("reverse", &options, line, arguments, 2), TANDEM_VERIFY_ERROR, "reverse");
}

static void planes_offsets_values_and_null_buffers_arrive(void) {
  const int32_t stride = N;
  const tandem_argument arguments[] = {
      tandem_out(ints(result, 2 * N), tandem_planes(tandem_per_item(1), 2, N)),
      tandem_value(TANDEM_I32, &stride, 1),
      {TANDEM_NULL_BUFFER}};

  OK(run("ids", &split, (tandem_grid){1, {N - 64}, .offset = {64}}, arguments, 3));

  for (int i = 0; i < N; ++i) CHECK(result[i] == (i < 64 ? -1 : i));
  for (int i = 64; i < N; ++i) CHECK(result[N + i] == -i);
}

static void an_array_is_used_by_kernels_algorithms_and_views(void) {
  tandem_array* array;
  tandem_view* view;
  OK(tandem_array_create(engine, TANDEM_I32, 0, N, &array));
  const tandem_grid groups = {1, {N}, {16}};
  const tandem_argument arguments[] = {tandem_inout(tandem_resident(array), tandem_per_item(1)),
                                       tandem_out(ints(result, N / 16), tandem_per_group(1)),
                                       tandem_local(TANDEM_I32, 16)};

  OK(tandem_iota(engine, &split, tandem_resident(array), (tandem_number){TANDEM_I32, {.i32 = 0}}));
  OK(run("mirror", &split, groups, arguments, 3));
  OK(tandem_view_create(array, TANDEM_READ, 0, N, &view));

  FAILS(run("mirror", &split, groups, arguments, 3), TANDEM_ARGUMENT_ERROR, "view");
  tandem_array_free(array);
  for (int i = 0; i < N; ++i) CHECK(((const int32_t*)tandem_view_data(view))[i] == (i ^ 15));
  for (int g = 0; g < N / 16; ++g) CHECK(result[g] == 16 * g);
  tandem_view_free(view);
}

static void* give_result(void* context, uint64_t count) {
  *(uint64_t*)context = count;
  return result;
}

static void* give_nothing(void* context, uint64_t count) {
  (void)count;
  return context;
}

/* features: pipeline collect */
static void a_query_is_filtered_mapped_and_consumed(void) {
  const tandem_data inputs[] = {ints(counting, N), ints(counting, N)};
  const tandem_capture limit = {"limit", {TANDEM_I32, {.i32 = 100}}};
  const tandem_step steps[] = {
      {TANDEM_FILTER, .function = {"x < limit", NULL, &limit, 1}},
      {TANDEM_MAP, TANDEM_I32, {"times(x, y)", "#define times(a, b) a * b"}}};
  const tandem_query squares = {inputs, 2, steps, 2};
  tandem_number total;
  uint64_t count;

  OK(tandem_reduce(engine, &split, &squares, NULL, &total));
  CHECK(total.type == TANDEM_I32 && total.as.i32 == 99 * 100 * 199 / 6);
  OK(tandem_collect(engine, &split, &squares, give_result, &count));
  CHECK(count == 100 && result[99] == 99 * 99 && result[100] == -1);
  FAILS(tandem_collect(engine, &split, &squares, give_nothing, NULL), TANDEM_OUT_OF_MEMORY,
        "memory");
}

/* features: lookup_table */
static void a_function_looks_values_up_in_a_table(void) {
  const int32_t levels[] = {10, 20, 30};
  const tandem_table table = {"levels", ints(levels, 3)};
  const tandem_data input = ints(counting, N);
  const tandem_step step = {
      TANDEM_MAP, TANDEM_I32, {"levels[x - 1]", .tables = &table, .table_count = 1}};

  OK(tandem_copy(engine, &split, &(tandem_query){&input, 1, &step, 1}, ints(result, N), NULL));

  CHECK(result[0] == 10 && result[1] == 10 && result[2] == 20 && result[N - 1] == 30);
}

static void request_stop(void* stop, double fraction) {
  if (fraction < 1) tandem_stop_request(stop);
}

/* features: progress cancellation */
static void progress_can_stop_a_run(void) {
  tandem_stop* stop;
  OK(tandem_stop_create(&stop));
  const tandem_run_options options = {.progress = request_stop, .context = stop, .stop = stop};
  const int32_t rounds = 1 << 20;
  const tandem_argument arguments[] = {tandem_inout(ints(result, 2 * N), tandem_per_item(1)),
                                       tandem_value(TANDEM_I32, &rounds, 1)};

  FAILS(run("slow_increment", &options, (tandem_grid){1, {2 * N}, {8}}, arguments, 2),
        TANDEM_CANCELLED, "cancelled");
  tandem_stop_free(stop);
}

static tandem_status enqueue_increment(const tandem_run_options* options, tandem_data data,
                                       tandem_event** event) {
  const char* text = "__kernel void increment(__global int* a) { ++a[get_global_id(0)]; }";
  const tandem_argument argument = tandem_inout(data, tandem_anywhere());
  tandem_kernel* kernel;
  OK(tandem_compile(engine, text, "increment", NULL, &kernel));
  const tandem_status status =
      tandem_enqueue(engine, options, kernel, &(tandem_grid){1, {data.count}}, &argument, 1, event);
  tandem_kernel_free(kernel);
  return status;
}

/* features: enqueue enqueue_copy array_part */
static void queued_commands_on_an_array_and_its_parts_keep_their_order(void) {
  tandem_array *array, *half, *quarter;
  OK(tandem_array_create(engine, TANDEM_I32, 0, N, &array));
  OK(tandem_array_subspan(array, N / 2, N / 2, &half));
  OK(tandem_array_subspan(half, N / 4, N / 4, &quarter));

  OK(tandem_enqueue_copy(engine, ints(counting, N), tandem_resident(array), NULL));
  for (int step = 0; step < 50; ++step) OK(enqueue_increment(NULL, tandem_resident(half), NULL));
  OK(enqueue_increment(&split, tandem_resident(quarter), NULL));
  OK(tandem_enqueue_copy(engine, tandem_resident(array), ints(result, N), NULL));
  tandem_array_free(array);
  tandem_array_free(half);
  OK(tandem_finish(engine));

  for (int i = 0; i < N; ++i) CHECK(result[i] == i + 50 * (i >= N / 2) + (i >= 3 * N / 4));
  tandem_view* view;
  OK(tandem_view_create(quarter, TANDEM_READ, 1, 1, &view));
  CHECK(*(const int32_t*)tandem_view_data(view) == 3 * N / 4 + 52);
  tandem_view_free(view);
  tandem_array_free(quarter);
}

static void count_success(void* count, const tandem_event* event) {
  *(int*)count += tandem_event_wait(event) == TANDEM_OK;
}

static void keep_fraction(void* kept, double fraction) { *(double*)kept = fraction; }

/* features: async_event */
static void an_event_waits_reports_and_calls_back(void) {
  tandem_event *first, *second;
  tandem_report* report;
  int successes = 0;
  double fraction = 0;
  bool ready = false;
  tandem_run_options options = {.progress = keep_fraction, .context = &fraction};

  OK(enqueue_increment(&options, ints(result, N), &first));
  memset(&options, 0, sizeof options);
  OK(tandem_event_then(first, count_success, &successes));
  tandem_event_free(first);
  OK(enqueue_increment(&split, ints(result, N), &second));
  OK(tandem_event_report(second, &report));
  OK(tandem_event_ready(second, &ready));

  CHECK(ready && result[N - 1] == 1 && report->devices[1].items == N / 2);
  OK(tandem_finish(engine));
  CHECK(successes == 1 && fraction == 1);
  tandem_report_free(report);
  tandem_event_free(second);
}

static void a_queued_error_is_given_by_its_event_or_else_once_by_finish(void) {
  tandem_stop* stop;
  tandem_event* event;
  OK(tandem_stop_create(&stop));
  tandem_stop_request(stop);

  OK(enqueue_increment(&(tandem_run_options){.stop = stop}, ints(result, N), &event));
  OK(enqueue_increment(&(tandem_run_options){.stop = stop}, ints(result + N, N), NULL));
  tandem_stop_free(stop);

  FAILS(tandem_event_wait(event), TANDEM_CANCELLED, "cancelled");
  FAILS(tandem_finish(engine), TANDEM_CANCELLED, "cancelled");
  OK(tandem_finish(engine));
  tandem_event_free(event);
}

static void mistakes_with_the_queue_are_refused_at_once(void) {
  const tandem_status refused = TANDEM_ARGUMENT_ERROR;
  tandem_array *array, *part = NULL;
  tandem_event* event = NULL;
  tandem_report* report;
  OK(tandem_array_create(engine, TANDEM_I32, 0, 1, &array));
  const tandem_argument as_value = {TANDEM_VALUE, tandem_resident(array)};

  FAILS(tandem_array_subspan(array, 1, 1, &part), refused, "end");
  FAILS(tandem_enqueue_copy(engine, ints(counting, 2), tandem_resident(array), &event), refused,
        "subspan");
  FAILS(enqueue_increment(&(tandem_run_options){.report = &report}, ints(result, N), &event),
        refused, "tandem_event_report");
  FAILS(run("largest", NULL, line, &as_value, 1), refused, "tandem_in");
  FAILS(tandem_event_wait(NULL), refused, "'event'");
  FAILS(tandem_event_then(event, NULL, NULL), refused, "'callback'");
  FAILS(tandem_finish(NULL), refused, "'engine'");

  CHECK(!part && !event);
  tandem_array_free(array);
}

static void mistakes_give_a_status_and_name_their_cause(void) {
  const tandem_status refused = TANDEM_ARGUMENT_ERROR;
  tandem_kernel* kernel = NULL;
  FAILS(tandem_compile(engine, "__kernel void k() { oops; }", "k", NULL, &kernel),
        TANDEM_BUILD_ERROR, "oops");
  FAILS(tandem_compile(engine, NULL, "k", NULL, &kernel), refused, "'source'");
  FAILS(tandem_compile(NULL, source, "add", NULL, &kernel), refused, "'engine'");
  FAILS(tandem_run(engine, NULL, kernel, &line, NULL, 0), refused, "'kernel'");
  FAILS(tandem_count(engine, NULL, NULL, &(uint64_t){0}), refused, "'query'");
  FAILS(run("largest", NULL, line, NULL, 2), refused, "'arguments'");
  FAILS(run("largest", NULL, (tandem_grid){0}, NULL, 0), refused, "dimensions");
  FAILS(run("largest", NULL, (tandem_grid){1, {64, 48}}, NULL, 0), refused, "size[1] is 48");

  const struct {
    tandem_data data;
    const char* words;
  } cases[] = {{tandem_host(TANDEM_F32, counting, N), "float"},
               {tandem_host((tandem_type)99, counting, N), "tandem_type"},
               {ints(counting, (size_t)-1), "negative"},
               {ints(counting, N - 1), "4095"},
               {ints(NULL, N), "null"},
               {tandem_resident(NULL), "null"}};
  for (size_t c = 0; c < sizeof cases / sizeof *cases; ++c) {
    const tandem_argument arguments[] = {tandem_in(cases[c].data, tandem_per_item(1)),
                                         tandem_inout(ints(result, 1), tandem_anywhere())};
    FAILS(run("largest", NULL, line, arguments, 2), refused, cases[c].words);
  }
  CHECK(result[0] == -1);
}

int main(int argc, char** argv) {
  void (*const tests[])(void) = {devices_are_listed_and_selected,
                                 a_stencil_is_split_and_reported,
                                 a_report_says_what_limited_the_run_and_what_would_help,
                                 appended_and_reduced_arguments_are_joined,
                                 a_callback_declares_any_reach_and_verify_finds_a_false_one,
                                 planes_offsets_values_and_null_buffers_arrive,
                                 an_array_is_used_by_kernels_algorithms_and_views,
                                 a_query_is_filtered_mapped_and_consumed,
                                 a_function_looks_values_up_in_a_table,
                                 progress_can_stop_a_run,
                                 queued_commands_on_an_array_and_its_parts_keep_their_order,
                                 an_event_waits_reports_and_calls_back,
                                 a_queued_error_is_given_by_its_event_or_else_once_by_finish,
                                 mistakes_with_the_queue_are_refused_at_once,
                                 mistakes_give_a_status_and_name_their_cause};
  return run_tests(tests, sizeof tests / sizeof *tests, argc, argv);
}
