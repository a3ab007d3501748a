/* Scopes, events and control of the trace for C11. They behave as in scope.hpp, event.hpp and tracing.hpp.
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

/* NOLINTEND(readability-identifier-naming) */
#ifdef __cplusplus
}
#endif

#endif
