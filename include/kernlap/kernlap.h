/* kernlap for C11, and so for other languages. Scopes, events and control of the trace behave as in scope.hpp,
 * event.hpp and tracing.hpp. Traces and networks are thread-safe.
 *
 * A function that fails returns NULL or KERNLAP_ERROR, and kernlap_last_error() says why. */
#ifndef KERNLAP_H
#define KERNLAP_H

#include <stddef.h>
#include <stdint.h>

#include "kernlap/api.h"

#ifdef __cplusplus
extern "C" {
#endif
/* NOLINTBEGIN(readability-identifier-naming) */

typedef enum kernlap_status {
  KERNLAP_OK = 0, /* Of an event: complete. */
  KERNLAP_PENDING = 1,
  KERNLAP_FAILED = 2, /* The event failed. kernlap_last_error() has its cause. */
  KERNLAP_UNAVAILABLE = 3,
  KERNLAP_ERROR = -1
} kernlap_status;

typedef enum kernlap_interval {
  KERNLAP_INTERVAL_SUBMISSION = 0,
  KERNLAP_INTERVAL_STARTING = 1,
  KERNLAP_INTERVAL_EXECUTING = 2,
  KERNLAP_INTERVAL_DURATION = 3
} kernlap_interval;

/* Each one returned is the caller's, to release once. */
typedef struct kernlap_event kernlap_event;
typedef void (*kernlap_handler)(kernlap_status outcome, void* data);

/* This thread's last message. It lasts until the thread's next call. */
KERNLAP_API const char* kernlap_last_error(void);

KERNLAP_API void kernlap_start_tracing(void);
KERNLAP_API void kernlap_stop_tracing(void);
/* 1 or 0. */
KERNLAP_API int kernlap_is_tracing(void);

KERNLAP_API kernlap_status kernlap_scope_begin(const char* name);
/* Both act on the innermost scope that kernlap_scope_begin opened on this thread. */
KERNLAP_API kernlap_status kernlap_scope_set(const char* key, const char* value);
KERNLAP_API kernlap_status kernlap_scope_end(void);

/* Only this handle can set the event, and releasing it unset fails the event. */
KERNLAP_API kernlap_event* kernlap_event_create(void);
/* These two take references of their own, and the caller keeps its. */
KERNLAP_API kernlap_event* kernlap_event_from_opencl(cl_event event);
KERNLAP_API kernlap_event* kernlap_event_when_all(kernlap_event* const* events, size_t count);
KERNLAP_API void kernlap_event_release(kernlap_event* event);

KERNLAP_API kernlap_status kernlap_event_set(kernlap_event* event);
KERNLAP_API kernlap_status kernlap_event_fail(kernlap_event* event, const char* reason);

/* These return KERNLAP_OK, KERNLAP_FAILED or KERNLAP_PENDING. A timeout of 0 only asks. */
KERNLAP_API kernlap_status kernlap_event_wait(const kernlap_event* event);
KERNLAP_API kernlap_status kernlap_event_wait_for(const kernlap_event* event, int64_t nanoseconds);

/* The handler runs even if the event is released first. */
KERNLAP_API kernlap_status kernlap_event_on_done(const kernlap_event* event, kernlap_handler handler, void* data);
/* KERNLAP_UNAVAILABLE leaves `nanoseconds` as it was. */
KERNLAP_API kernlap_status kernlap_event_interval(const kernlap_event* event, kernlap_interval interval,
                                                  int64_t* nanoseconds);
/* For a wait list. Release it with clReleaseEvent. */
KERNLAP_API cl_event kernlap_event_to_opencl(const kernlap_event* event, cl_context context);

typedef struct kernlap_option {
  const char* key;
  const char* value;
} kernlap_option;

/* A trace, read into memory. Damage that leaves it readable shows in the answers' "warnings". */
typedef struct kernlap_trace kernlap_trace;
KERNLAP_API kernlap_trace* kernlap_trace_load(const char* path);
KERNLAP_API void kernlap_trace_release(kernlap_trace* trace);

/* Each gives the JSON of the command of that name, which lasts until this thread next calls one of them. Options are
 * named as its flags: "from", "to" and "phase" for all, "by" and "split" for a report or a diff, "per" for a diff, and
 * "what-if" for an explanation, whose "critical_path" is left empty. Repeat "split" or "what-if" to give several. */
KERNLAP_API const char* kernlap_trace_report(const kernlap_trace* trace, const kernlap_option* options, size_t count);
KERNLAP_API const char* kernlap_trace_explain(const kernlap_trace* trace, const kernlap_option* options, size_t count);
KERNLAP_API const char* kernlap_trace_diff(const kernlap_trace* before, const kernlap_trace* after,
                                           const kernlap_option* options, size_t count);

/* Row-major elements, which are in `buffer` or, if that is NULL, at `data`. */
typedef struct kernlap_tensor {
  const char* name;
  const char* type; /* "float32", "float16", "int64", "bool", and so on. */
  int64_t rank;
  const int64_t* shape;
  const void* data;
  cl_mem buffer;
} kernlap_tensor;

/* An ONNX model on a device. A build without KERNLAP_BUILD_ONNX lacks these functions. */
typedef struct kernlap_network kernlap_network;
typedef struct kernlap_run kernlap_run;

/* The options are "device", "precision" and "tune", as for `kernlap model`. Networks on one device share a context. The
 * model's files must not change while the network lives. */
KERNLAP_API kernlap_network* kernlap_network_load(const char* file, const kernlap_option* options, size_t count);
/* The same in a context of yours, to which it takes a reference. */
KERNLAP_API kernlap_network* kernlap_network_load_on(const char* file, cl_context context, cl_device_id device,
                                                     const kernlap_option* options, size_t count);
/* Runs that have begun go on. */
KERNLAP_API void kernlap_network_release(kernlap_network* network);

/* What these give lasts as long as the network. Past the last input or output, they give KERNLAP_UNAVAILABLE or NULL.
 * An input's open sizes are -1, and so is an open rank. */
KERNLAP_API cl_context kernlap_network_context(const kernlap_network* network);
KERNLAP_API const char* kernlap_network_device_name(const kernlap_network* network);
KERNLAP_API kernlap_status kernlap_network_input(const kernlap_network* network, size_t index, kernlap_tensor* input);
KERNLAP_API const char* kernlap_network_output_name(const kernlap_network* network, size_t index);
/* Those that are new since the last call, one on each line. The text lasts until this thread's next call of it. */
KERNLAP_API const char* kernlap_network_warnings(kernlap_network* network);

/* Starts a run once `after`, which may be NULL, has completed. The host's data are copied before it returns, and
 * buffers are retained and only read. The first run compiles the network, and so blocks. Later ones may have other
 * shapes. */
KERNLAP_API kernlap_run* kernlap_network_run(kernlap_network* network, const kernlap_tensor* inputs, size_t count,
                                             const kernlap_event* after);
/* Only compiles. If `is_cancelled` is not NULL, it is called now and then, on any thread, and may stop that with an
 * error. */
KERNLAP_API kernlap_status kernlap_network_prepare(kernlap_network* network, const kernlap_tensor* inputs, size_t count,
                                                   const kernlap_event* after, int (*is_cancelled)(void* data),
                                                   void* data);

KERNLAP_API kernlap_event* kernlap_run_done(const kernlap_run* run);
/* It waits only if sizes depend on data. What it gives lasts as long as the run, or the buffer as long as you retain
 * it. The buffer is only for reading, once the run is done. */
KERNLAP_API kernlap_status kernlap_run_output(const kernlap_run* run, const char* name, kernlap_tensor* output);
/* Waits for an output, and copies it to the host. `bytes` must be its size. */
KERNLAP_API kernlap_status kernlap_run_read(const kernlap_run* run, const char* name, void* target, size_t bytes);
KERNLAP_API void kernlap_run_release(kernlap_run* run);

/* NOLINTEND(readability-identifier-naming) */
#ifdef __cplusplus
}
#endif

#endif
