/* Tandem for C99, and for every language that calls C.
 *
 * A function that can fail returns a status, and writes its results only if it is TANDEM_OK. Text
 * is UTF-8. A zeroed struct holds the defaults, and so does a null pointer to options. Handles may
 * be used from many threads at once, and freed in any order once no call is using them. Freeing a
 * null pointer does nothing. The C++ headers state the full contracts. */
#ifndef TANDEM_TANDEM_H
#define TANDEM_TANDEM_H
/* NOLINTBEGIN(modernize-*) */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tandem/export.hpp"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ---- */

typedef enum tandem_status {
  TANDEM_OK,
  TANDEM_ARGUMENT_ERROR, /* The caller's mistake. None of the caller's memory changed. */
  TANDEM_BUILD_ERROR,    /* No device could build the source. */
  TANDEM_DEVICE_ERROR,   /* There is no device, or every device failed. */
  TANDEM_VERIFY_ERROR,   /* The kernel does not keep a declared reach. */
  TANDEM_CANCELLED,
  TANDEM_OUT_OF_MEMORY, /* On the host. */
  TANDEM_OTHER_ERROR
} tandem_status;

/* The cause and remedy of this thread's latest failure, until its next. At most 32 KiB. */
TANDEM_API const char* tandem_last_error(void);

/* Frees a text that a function gave through a `char**`. */
TANDEM_API void tandem_text_free(char* text);

/* ---- Devices and engines ---- */

typedef struct tandem_device {
  size_t index;   /* What a number in a selector means. */
  const char* id; /* The same in every process. */
  const char* name;
  const char* vendor; /* "Intel", "NVIDIA", "AMD" or "other". */
  const char* kind;   /* "iGPU", "dGPU", "CPU" or "other". */
  const char* platform;
  const char* driver_version;
  const char* duplicate_of; /* Id of the entry for the same hardware, or "". */
  uint64_t memory_bytes;
  unsigned compute_units;
  bool has_double;
  bool has_half;
} tandem_device;

typedef struct tandem_devices {
  const tandem_device* devices;
  size_t count;
} tandem_devices;

typedef struct tandem_engine_options {
  const char* devices;           /* A selector; null or "" means TANDEM_DEVICES, or else all. */
  uint64_t device_memory_budget; /* Most bytes on each device; 0 means nine tenths. */
  unsigned max_cpu_threads;      /* 0 means all. */
  bool spare_battery;            /* Leaves discrete GPUs asleep while on battery. */
  bool no_disk_cache;
  bool no_in_place;         /* Feeds devices that share the host's memory as discrete ones are. */
  bool no_inferred_reaches; /* Only declared reaches count. */
  bool lenient;             /* A launch that fails a check runs whole on one device. */
  bool no_optimise;         /* Never fuses or specialises kernels, nor tunes work-groups. */
} tandem_engine_options;

typedef struct tandem_engine tandem_engine;

/* Every device in the machine. Opens none of them. */
TANDEM_API tandem_status tandem_list_devices(tandem_devices** devices);
TANDEM_API void tandem_devices_free(tandem_devices* devices);

TANDEM_API tandem_status tandem_engine_create(const tandem_engine_options* options,
                                              tandem_engine** engine);
/* The devices in use, in the order of splits and reports. */
TANDEM_API tandem_status tandem_engine_devices(const tandem_engine* engine,
                                               tandem_devices** devices);
/* Waits for the engine's commands and their callbacks, so do not call it from one of those. */
TANDEM_API void tandem_engine_free(tandem_engine* engine);

/* ---- Data ---- */

typedef enum tandem_type {
  TANDEM_BYTES, /* Structs, which a run checks by size alone. */
  TANDEM_I8,
  TANDEM_U8,
  TANDEM_I16,
  TANDEM_U16,
  TANDEM_I32,
  TANDEM_U32,
  TANDEM_I64,
  TANDEM_U64,
  TANDEM_F16,
  TANDEM_F32,
  TANDEM_F64,
  TANDEM_BOOL /* A TANDEM_U8 that holds only 0 or 1. */
} tandem_type;

/* An array that stays on the devices between launches. */
typedef struct tandem_array tandem_array;
/* The host's access to an array. While it lives, a launch that conflicts with it is an error. */
typedef struct tandem_view tandem_view;

typedef enum tandem_access {
  TANDEM_READ,
  TANDEM_WRITE,
  TANDEM_OVERWRITE /* Writing without the fetch, for a caller who will set every element. */
} tandem_access;

/* Starts zeroed. `element_size` is that of a vector or struct, or 0 for the type's own. */
TANDEM_API tandem_status tandem_array_create(tandem_engine* engine, tandem_type type,
                                             size_t element_size, size_t count,
                                             tandem_array** array);
/* The elements [first, first + count), as an array that shares them and keeps them alive. It goes
 * wherever an array does, and a kernel sees its first element as element 0. */
TANDEM_API tandem_status tandem_array_subspan(const tandem_array* array, size_t first, size_t count,
                                              tandem_array** part);
TANDEM_API void tandem_array_free(tandem_array* array);
TANDEM_API tandem_status tandem_view_create(const tandem_array* array, tandem_access access,
                                            size_t first, size_t count, tandem_view** view);
TANDEM_API void* tandem_view_data(const tandem_view* view);
TANDEM_API void tandem_view_free(tandem_view* view);

/* Elements in the caller's memory, or else an array, which knows its own type and count. */
typedef struct tandem_data {
  tandem_type type;
  size_t element_size; /* Of a vector or struct; 0 means the type's own. */
  size_t count;
  const void* host; /* Written, where the data is an output. */
  const tandem_array* array;
} tandem_data;

TANDEM_API tandem_data tandem_host(tandem_type type, const void* elements, size_t count);
TANDEM_API tandem_data tandem_resident(const tandem_array* array);

/* ---- Options and reports ---- */

typedef struct tandem_device_report {
  const char* id;
  const char* name;
  const char* error; /* Why it failed or could not take part, or "". */
  uint64_t items;
  uint64_t bytes_in;
  uint64_t bytes_out;
  double busy_seconds;
} tandem_device_report;

typedef struct tandem_report {
  double seconds;
  const char* reason;                  /* One sentence: why these devices. */
  const tandem_device_report* devices; /* One for each of the engine's. */
  size_t device_count;
  const char* limit;  /* What took most of the time: "launch", "build", "transfer" or "compute". */
  const char* advice; /* What would make it faster, or "" if nothing is known to. */
  const char* kernel; /* Its name. */
  double expected_seconds; /* The balancer's forecast, or 0 if it had none. */
} tandem_report;

/* A short table of who did what, which lives as long as the report. */
TANDEM_API tandem_status tandem_report_text(tandem_report* report, const char** text);
/* The run's timeline, as an SVG document. */
TANDEM_API tandem_status tandem_report_svg(const tandem_report* report, char** svg);
/* The runs' timelines, as JSON that Perfetto and Chrome's trace viewer open. */
TANDEM_API tandem_status tandem_trace(tandem_report* const* reports, size_t count, char** json);
TANDEM_API void tandem_report_free(tandem_report* report);

/* Lets any thread end the runs that were given it. A request is never withdrawn. */
typedef struct tandem_stop tandem_stop;

TANDEM_API tandem_status tandem_stop_create(tandem_stop** stop);
TANDEM_API void tandem_stop_request(tandem_stop* stop);
TANDEM_API void tandem_stop_free(tandem_stop* stop);

typedef struct tandem_run_options {
  const double* split; /* One fixed weight for each device; none means measured. */
  size_t split_count;
  void (*progress)(void* context, double fraction); /* On the caller's thread, if it waits. */
  void* context;
  const tandem_stop* stop;
  tandem_report** report; /* Receives a report, for the caller to free. */
  bool verify;            /* Checks the declared reaches first. Slow. */
  bool isolate;           /* Lets no device touch the caller's memory. */
  const size_t* device;   /* The position of the only device to run on. Not with a split. */
  /* Does the kernel's work for the items from begin[d] up to end[d], and is called from many
   * threads. `arrays` has the address of the array at each argument's position. The host then
   * takes the place of the CPU's OpenCL device. Returning false ends the run with an error. */
  bool (*host)(void* context, const uint64_t* begin, const uint64_t* end, void* const* arrays);
} tandem_run_options;

/* ---- Kernels ---- */

/* A source, built once for all its kernels. */
typedef struct tandem_program tandem_program;
typedef struct tandem_kernel tandem_kernel;

/* `build_options` may be null. */
TANDEM_API tandem_status tandem_build(tandem_engine* engine, const char* source,
                                      const char* build_options, tandem_program** program);
/* The same with options for each of the engine's devices, in their order. */
TANDEM_API tandem_status tandem_build_per_device(tandem_engine* engine, const char* source,
                                                 const char* const* build_options, size_t count,
                                                 tandem_program** program);
/* The name of each kernel in turn, from 0, and then null. They live as long as the program. */
TANDEM_API const char* tandem_program_kernel_name(const tandem_program* program, size_t position);
TANDEM_API tandem_status tandem_program_kernel(const tandem_program* program, const char* name,
                                               tandem_kernel** kernel);
TANDEM_API void tandem_program_free(tandem_program* program);

typedef struct tandem_parameter {
  const char* name;
  /* "value", "global", "constant", "local", "image2d", "image3d", "other_image", "sampler" or
   * "unsupported". */
  const char* kind;
  const char* type_name; /* Of the value, or of what the pointer points to. */
  tandem_type type;      /* TANDEM_BYTES unless that is a number or a vector. */
  unsigned lanes;
  size_t size; /* In bytes, or 0 if that is not known. */
  bool read_only;
} tandem_parameter;

/* Builds the source, and gives one of its kernels. */
TANDEM_API tandem_status tandem_compile(tandem_engine* engine, const char* source, const char* name,
                                        const char* build_options, tandem_kernel** kernel);
/* Each parameter in turn, from 0, and then null. They live as long as the kernel. */
TANDEM_API const tandem_parameter* tandem_kernel_parameter(const tandem_kernel* kernel,
                                                           size_t position);
/* Wakes every device and waits for its build. Runs need not: devices join them when ready. */
TANDEM_API tandem_status tandem_kernel_wait_until_built(const tandem_kernel* kernel);
TANDEM_API void tandem_kernel_free(tandem_kernel* kernel);

typedef struct tandem_grid {
  unsigned dimensions; /* 1 to 3. */
  uint64_t size[3];
  uint64_t local[3]; /* All 0 lets Tandem choose. */
  uint64_t offset[3];
} tandem_grid;

typedef enum tandem_reach_kind {
  TANDEM_ANYWHERE,
  TANDEM_PER_ITEM,
  TANDEM_PER_ROW,
  TANDEM_PER_GROUP,
  TANDEM_TOUCHES,
  TANDEM_REDUCED,
  TANDEM_APPENDED
} tandem_reach_kind;

typedef enum tandem_reduction {
  TANDEM_SUM,
  TANDEM_MIN,
  TANDEM_MAX,
  TANDEM_OR,
  TANDEM_AND,
  TANDEM_XOR
} tandem_reduction;

/* The elements [begin, end), counted in the kernel's own type. */
typedef struct tandem_elements {
  uint64_t begin;
  uint64_t end;
} tandem_elements;

/* Returns how many ranges the work-items from begin[d] up to end[d] touch, and writes as many as
 * there is room for. It is called again if that was not all, and from any thread, one at a time.
 * If it returns TANDEM_TOUCHES_FAILED, the launch ends with TANDEM_ARGUMENT_ERROR. */
#define TANDEM_TOUCHES_FAILED SIZE_MAX
typedef size_t (*tandem_touches_function)(void* context, const uint64_t* begin, const uint64_t* end,
                                          tandem_elements* ranges, size_t room);

/* A bit of tandem_reach.halo: past one end of the array, or of a plane, it goes on at the other. */
#define TANDEM_HALO_WRAPS (UINT64_C(1) << 63)

/* A promise about which elements a piece of the grid touches. */
typedef struct tandem_reach {
  tandem_reach_kind kind;
  tandem_reduction reduction;
  uint64_t step;   /* Elements for each item, row, group or appended slot. */
  uint64_t halo;   /* Items, rows or groups that are read beyond those, each way. */
  uint64_t planes; /* If not 0, the reach repeats in this many planes, */
  uint64_t stride; /* which are this many elements apart. */
  size_t counter;  /* Position, from 0, of the argument that gives out appended slots. */
  tandem_touches_function touches;
  void* context;
} tandem_reach;

TANDEM_API tandem_reach tandem_anywhere(void);
TANDEM_API tandem_reach tandem_per_item(uint64_t elements);
TANDEM_API tandem_reach tandem_per_row(uint64_t pitch);
TANDEM_API tandem_reach tandem_per_group(uint64_t elements);
TANDEM_API tandem_reach tandem_touches(tandem_touches_function function, void* context);
TANDEM_API tandem_reach tandem_reduced(tandem_reduction reduction);
TANDEM_API tandem_reach tandem_appended(size_t counter);
TANDEM_API tandem_reach tandem_halo(tandem_reach reach, uint64_t radius);
TANDEM_API tandem_reach tandem_wrapping_halo(tandem_reach reach, uint64_t radius);
TANDEM_API tandem_reach tandem_planes(tandem_reach reach, uint64_t count, uint64_t stride);

/* How data is read as an image. A kernel always sees red as x, and blue as z. */
typedef struct tandem_image {
  size_t width;
  size_t height;
  size_t depth;      /* 0 or 1 for a 2-D image. */
  unsigned channels; /* 1 to 4; 0 means 1. With 3, a kernel reads an alpha of 1. */
  bool normalized;   /* `read_imagef` sees 8- and 16-bit integers as 0 to 1, or -1 to 1. */
  bool bgra;         /* The data has blue first: BGR or BGRA. */
  bool packed;       /* Each 32-bit integer is four 8-bit channels, the first in its lowest byte. */
  size_t row_pitch;  /* Bytes from one row's start to the next one's; 0 means no padding. */
  tandem_type type;  /* Reads the data's bytes as this type; TANDEM_BYTES keeps the data's own. */
  /* OpenCL's own constants, for other types and formats; 0 leaves each to the fields above. */
  uint32_t object_type;
  uint32_t channel_order;
  uint32_t channel_type;
} tandem_image;

/* What a sampler reads outside an image. The two that repeat need normalized coordinates. */
typedef enum tandem_edge {
  TANDEM_CLAMP_TO_EDGE,
  TANDEM_CLAMP,
  TANDEM_REPEAT,
  TANDEM_MIRRORED_REPEAT,
  TANDEM_NO_EDGE
} tandem_edge;

typedef struct tandem_sampler {
  tandem_edge edge;
  bool normalized_coordinates;
  bool linear; /* Blends the pixels around a point, in place of taking the nearest. */
} tandem_sampler;

typedef enum tandem_role {
  TANDEM_NULL_BUFFER,
  TANDEM_IN,
  TANDEM_OUT, /* What the kernel does not write is kept. */
  TANDEM_INOUT,
  TANDEM_VALUE, /* All of the data, as one scalar, vector or struct. */
  TANDEM_LOCAL, /* Only the data's type and count matter. */
  TANDEM_SAMPLER
} tandem_role;

typedef struct tandem_argument {
  tandem_role role;
  tandem_data data;
  tandem_reach reach;
  bool is_image;
  tandem_image image;
  tandem_sampler sampler;
} tandem_argument;

TANDEM_API tandem_argument tandem_in(tandem_data data, tandem_reach reach);
TANDEM_API tandem_argument tandem_out(tandem_data data, tandem_reach reach);
TANDEM_API tandem_argument tandem_inout(tandem_data data, tandem_reach reach);
/* `count` is 1 for a scalar, 4 for a float4, or a struct's size with TANDEM_BYTES. The value is
 * read during the call that runs or enqueues the kernel. */
TANDEM_API tandem_argument tandem_value(tandem_type type, const void* value, size_t count);
TANDEM_API tandem_argument tandem_local(tandem_type type, size_t count);
/* Passes an `in`, `out` or `inout` as an image, whose reach counts pixels. */
TANDEM_API tandem_argument tandem_as_image(tandem_argument argument, tandem_image image);
TANDEM_API tandem_argument tandem_as_sampler(tandem_sampler sampler);

/* Runs the kernel over the grid, on the devices that finish it soonest, and waits. */
TANDEM_API tandem_status tandem_run(tandem_engine* engine, const tandem_run_options* options,
                                    const tandem_kernel* kernel, const tandem_grid* grid,
                                    const tandem_argument* arguments, size_t argument_count);

/* Checks a launch, runs nothing, and says how it would be cut and what a piece touches. */
TANDEM_API tandem_status tandem_explain(tandem_engine* engine, const tandem_kernel* kernel,
                                        const tandem_grid* grid, const tandem_argument* arguments,
                                        size_t argument_count, char** text);

/* `count` numbers of one type within a struct. A nested field is named by its path: "position.x".
 */
typedef struct tandem_field {
  const char* name;
  size_t offset;
  tandem_type type;
  size_t count;
} tandem_field;

/* A run checks a struct by its size alone. This checks its fields against those of the kernel's
 * parameter at `position`, from 0. */
TANDEM_API tandem_status tandem_check_fields(const tandem_kernel* kernel, size_t position,
                                             const tandem_field* fields, size_t field_count);

/* ---- The queue ----
 *
 * Commands behave as if they ran in the order of their calls, and overlap where they can. Each is
 * checked at once. Until it has ended, it borrows the caller's memory that it names and the
 * contexts of its functions. Everything else, handles included, may go as soon as the call has
 * returned. */

/* Stands for one command. Freeing it neither waits for the command nor cancels it. */
typedef struct tandem_event tandem_event;

/* `tandem_run` without the wait. `event` may be null, and the options' `report` must be. */
TANDEM_API tandem_status tandem_enqueue(tandem_engine* engine, const tandem_run_options* options,
                                        const tandem_kernel* kernel, const tandem_grid* grid,
                                        const tandem_argument* arguments, size_t argument_count,
                                        tandem_event** event);
/* Copies between data of one type and length, without waiting. `event` may be null. */
TANDEM_API tandem_status tandem_enqueue_copy(tandem_engine* engine, tandem_data source,
                                             tandem_data target, tandem_event** event);
/* Waits for the commands so far and their callbacks. Gives the first error that nobody has seen. */
TANDEM_API tandem_status tandem_finish(tandem_engine* engine);

/* Returns when the command has ended, with its error if it failed. */
TANDEM_API tandem_status tandem_event_wait(const tandem_event* event);
/* Whether the command has ended, well or badly. It does not wait. */
TANDEM_API tandem_status tandem_event_ready(const tandem_event* event, bool* ready);
/* Waits as `tandem_event_wait` does, and gives a report for the caller to free. */
TANDEM_API tandem_status tandem_event_report(const tandem_event* event, tandem_report** report);
/* Calls `callback` once the command has ended, well or badly, on a thread of the engine; or at once
 * on this thread, if it has ended already. The callback's event is lent to it for the call. */
TANDEM_API tandem_status tandem_event_then(const tandem_event* event,
                                           void (*callback)(void* context,
                                                            const tandem_event* event),
                                           void* context);
TANDEM_API void tandem_event_free(tandem_event* event);

/* ---- Algorithms ---- */

typedef struct tandem_number {
  tandem_type type;
  union {
    int8_t i8;
    uint8_t u8;
    int16_t i16;
    uint16_t u16;
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    uint64_t u64;
    float f32;
    double f64;
  } as;
} tandem_number;

typedef struct tandem_capture {
  const char* name;
  tandem_number value;
} tandem_capture;

/* A lookup table of numbers. The text reads `name[k]`, and gets the first or last element for a `k`
 * outside the table. */
typedef struct tandem_table {
  const char* name;
  tandem_data elements;
} tandem_table;

/* OpenCL C: "a * x + y", "price, rate => price * exp(-rate)" or "v => { return v * v; }". */
typedef struct tandem_function {
  const char* text;
  const char* definitions;        /* Helper functions and macros, or null. */
  const tandem_capture* captures; /* Other values of the same types need no new build. */
  size_t capture_count;
  const tandem_table* tables;
  size_t table_count;
} tandem_function;

typedef enum tandem_step_kind {
  TANDEM_MAP, /* To `function`'s result, which is cast to `type`. */
  TANDEM_FILTER,
  TANDEM_SKIP, /* `count` elements. This and those below come before any filter. */
  TANDEM_TAKE,
  TANDEM_ADJACENT /* Each element's values, then its successor's. */
} tandem_step_kind;

typedef struct tandem_step {
  tandem_step_kind kind;
  tandem_type type;
  tandem_function function;
  uint64_t count;
} tandem_step;

/* A sequence that is computed on the fly, inside the algorithm's own kernel. */
typedef struct tandem_query {
  const tandem_data* inputs; /* Of one length. An element has a value from each. */
  size_t input_count;
  const tandem_step* steps;
  size_t step_count;
  uint64_t indices; /* With no inputs, the elements are this many TANDEM_U64s: 0, 1, 2... */
} tandem_query;

/* How two values combine. A null pointer to one means a sum. */
typedef struct tandem_operator {
  tandem_reduction reduction; /* Unless the function has a text. */
  tandem_function function;   /* Of x and y, and associative. */
  tandem_number identity;     /* The function's. */
} tandem_operator;

typedef struct tandem_extremes {
  bool found; /* False if there are no elements but NaNs. */
  tandem_number min;
  tandem_number max;
  uint64_t min_position;
  uint64_t max_position;
} tandem_extremes;

/* A floating-point sum has the same bits under any split. An integer sum that does not fit the
 * elements' type is a TANDEM_ARGUMENT_ERROR: map them to a wider one. The function "x + y" wraps.
 */
TANDEM_API tandem_status tandem_reduce(tandem_engine* engine, const tandem_run_options* options,
                                       const tandem_query* query, const tandem_operator* op,
                                       tandem_number* total);
TANDEM_API tandem_status tandem_count(tandem_engine* engine, const tandem_run_options* options,
                                      const tandem_query* query, uint64_t* count);
TANDEM_API tandem_status tandem_min_max(tandem_engine* engine, const tandem_run_options* options,
                                        const tandem_query* query, tandem_extremes* extremes);

/* Copies the elements, in order, to the front of `output`. `count` may be null. */
TANDEM_API tandem_status tandem_copy(tandem_engine* engine, const tandem_run_options* options,
                                     const tandem_query* query, tandem_data output,
                                     uint64_t* count);
/* Calls `allocate` once, on this thread, for room for `count` elements of the query's type, and
 * copies them there. A null result, for a count above 0, gives TANDEM_OUT_OF_MEMORY. */
TANDEM_API tandem_status tandem_collect(tandem_engine* engine, const tandem_run_options* options,
                                        const tandem_query* query,
                                        void* (*allocate)(void* context, uint64_t count),
                                        void* context);

TANDEM_API tandem_status tandem_inclusive_scan(tandem_engine* engine,
                                               const tandem_run_options* options,
                                               const tandem_query* query, tandem_data output,
                                               const tandem_operator* op);
/* A null `initial` means the operator's identity. */
TANDEM_API tandem_status tandem_exclusive_scan(tandem_engine* engine,
                                               const tandem_run_options* options,
                                               const tandem_query* query, tandem_data output,
                                               const tandem_number* initial,
                                               const tandem_operator* op);
/* Cuts [low, high) into one equal bin for each of `counts`, which are integers. */
TANDEM_API tandem_status tandem_histogram(tandem_engine* engine, const tandem_run_options* options,
                                          const tandem_query* query, tandem_data counts, double low,
                                          double high);

/* Stable. `values`, if not null, follow their keys, and may be of any type. */
TANDEM_API tandem_status tandem_sort(tandem_engine* engine, const tandem_run_options* options,
                                     tandem_data keys, const tandem_data* values, bool descending);

TANDEM_API tandem_status tandem_fill(tandem_engine* engine, const tandem_run_options* options,
                                     tandem_data output, tandem_number value);
TANDEM_API tandem_status tandem_iota(tandem_engine* engine, const tandem_run_options* options,
                                     tandem_data output, tandem_number first);
/* Any value of an integer type, or one in [0, 1). Each depends on the seed and its position. */
TANDEM_API tandem_status tandem_random_uniform(tandem_engine* engine,
                                               const tandem_run_options* options,
                                               tandem_data output, uint64_t seed);
TANDEM_API tandem_status tandem_random_normal(tandem_engine* engine,
                                              const tandem_run_options* options, tandem_data output,
                                              uint64_t seed);

/* c = alpha * a * b + beta * c, where a is m x k, b is k x n and c is m x n. All are TANDEM_F32 or
 * all TANDEM_F64, row by row with no padding. It is a TANDEM_DEVICE_ERROR if CLBlast is missing. */
TANDEM_API tandem_status tandem_gemm(tandem_engine* engine, const tandem_run_options* options,
                                     uint64_t m, uint64_t n, uint64_t k, double alpha,
                                     tandem_data a, tandem_data b, double beta, tandem_data c);

/* ---- The caller's own OpenCL code ---- */

/* NOLINTBEGIN(bugprone-reserved-identifier): what OpenCL's handles point to */
struct _cl_command_queue;
struct _cl_context;
struct _cl_device_id;
struct _cl_mem;
/* NOLINTEND(bugprone-reserved-identifier) */

/* An engine on these devices, sub-devices included. The options' selector does not apply. */
TANDEM_API tandem_status tandem_engine_on_devices(struct _cl_device_id* const* devices,
                                                  size_t count,
                                                  const tandem_engine_options* options,
                                                  tandem_engine** engine);
/* An engine on the devices of this context, whose buffers can then become arrays. */
TANDEM_API tandem_status tandem_engine_on_context(struct _cl_context* context,
                                                  const tandem_engine_options* options,
                                                  tandem_engine** engine);
/* An array over the first `count` elements of such a buffer. Finish your own commands on it first,
 * and call `tandem_array_settle`, which brings it up to date, before you use it again. */
TANDEM_API tandem_status tandem_array_adopt(tandem_engine* engine, struct _cl_mem* buffer,
                                            tandem_type type, size_t element_size, size_t count,
                                            tandem_array** array);
TANDEM_API tandem_status tandem_array_settle(const tandem_array* array);

/* Byte `i` of an array is at `offset + i` of the buffer, which holds only the piece's reach. */
typedef struct tandem_device_pointer {
  struct _cl_mem* buffer;
  int64_t offset;
} tandem_device_pointer;

/* The items from begin[d] up to end[d], with their data in place on one device. */
typedef struct tandem_piece {
  const uint64_t* begin;
  const uint64_t* end;
  size_t device;                       /* Its position among the engine's. */
  struct _cl_command_queue* queue;     /* In order. */
  const tandem_device_pointer* arrays; /* One for each argument. */
} tandem_piece;

/* Work that is balanced as a kernel is, but enqueued by the caller's own code. */
typedef struct tandem_routine {
  const char* name; /* Keys its stored timings, so different work needs different names. */
  /* Enqueues one piece's work on its queue, and is called from several threads. It returns 0, or an
   * OpenCL error code, after which another device takes the piece. */
  int (*enqueue)(void* context, const tandem_piece* piece);
  void* context;
  bool indivisible;   /* The whole grid is one piece, on the best device. */
  bool fills_outputs; /* It writes all the reach of each output, so old values never travel. */
} tandem_routine;

/* As `tandem_run`. Every argument is an array; other values travel in the context. */
TANDEM_API tandem_status tandem_run_routine(tandem_engine* engine,
                                            const tandem_run_options* options,
                                            const tandem_routine* routine, const tandem_grid* grid,
                                            const tandem_argument* arguments,
                                            size_t argument_count);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*) */
#endif
