/* What every public header shares. */
#ifndef KERNLAP_API_H
#define KERNLAP_API_H

/* Names in a namespace or member called `detail` are not part of the interface. Enumerations, variants and structures
 * may gain members at their ends, so give a switch a default. */
#define KERNLAP_VERSION_MAJOR 1
#define KERNLAP_VERSION_MINOR 0
#define KERNLAP_VERSION_PATCH 0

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
typedef struct _cl_sampler* cl_sampler;
/* NOLINTEND(readability-identifier-naming) */

#endif
