/* What every public header shares. */
#ifndef KERNLAP_API_H
#define KERNLAP_API_H

#define KERNLAP_API __attribute__((visibility("default")))

/* OpenCL's own declarations, repeated so that using kernlap does not fix a program's CL_TARGET_OPENCL_VERSION. */
/* NOLINTBEGIN(readability-identifier-naming) */
typedef struct _cl_device_id* cl_device_id;
typedef struct _cl_context* cl_context;
typedef struct _cl_command_queue* cl_command_queue;
typedef struct _cl_mem* cl_mem;
typedef struct _cl_program* cl_program;
typedef struct _cl_kernel* cl_kernel;
typedef struct _cl_event* cl_event;
/* NOLINTEND(readability-identifier-naming) */

#endif
