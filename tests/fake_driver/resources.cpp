// Contexts, queues, memory, programs and kernels. Memory holds no data, and a program has any kernel that is asked for.
#include <algorithm>
#include <cstdlib>

#include "objects.hpp"
#include "script.hpp"

namespace kernlap::fake {
namespace {

constexpr std::size_t kPixelSize = 4;

template <class Handle, cl_int Invalid>
void install_counting(cl_int (*&retain)(Handle*), cl_int (*&release)(Handle*)) {
  retain = [](Handle* handle) {
    const auto lock = enter();
    if (!is_live(handle)) return Invalid;
    ++handle->references;
    return CL_SUCCESS;
  };
  release = [](Handle* handle) {
    const auto lock = enter();
    if (!is_live(handle)) return Invalid;
    drop(handle);
    return CL_SUCCESS;
  };
}

cl_command_queue create_queue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                              std::vector<cl_queue_properties> list, cl_int* error) {
  const auto lock = enter();
  constexpr cl_command_queue_properties kOutOfOrder = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  ++counter("queues_made");
  if (device == nullptr) return refused(CL_INVALID_DEVICE, error);
  if ((properties & ~(kOutOfOrder | CL_QUEUE_PROFILING_ENABLE)) != 0) return refused(CL_INVALID_VALUE, error);
  if (((properties & kOutOfOrder) != 0 && script().out_of_order == "refused") ||
      ((properties & CL_QUEUE_PROFILING_ENABLE) != 0 && script().refuses_profiling)) {
    return refused(CL_INVALID_QUEUE_PROPERTIES, error);
  }
  return created(new _cl_command_queue{{}, Reference(context), device, properties, std::move(list)}, error);
}

cl_command_queue create_queue_from_list(cl_context context, cl_device_id device, const cl_queue_properties* list,
                                        cl_int* error) {
  cl_command_queue_properties properties = 0;
  std::vector<cl_queue_properties> copy;
  for (; list != nullptr && *list != 0; list += 2) {
    if (*list != CL_QUEUE_PROPERTIES && *list != CL_QUEUE_PRIORITY_KHR) return refused(CL_INVALID_VALUE, error);
    if (*list == CL_QUEUE_PROPERTIES) properties = list[1];
    copy.insert(copy.end(), list, list + 2);
  }
  if (list != nullptr) copy.push_back(0);
  if (script().forgets_other_lists && std::ranges::count(copy, CL_QUEUE_PROPERTIES) == 0) copy.clear();
  return create_queue(context, device, properties, std::move(copy), error);
}

cl_int queue_info(cl_command_queue queue, cl_command_queue_info name, std::size_t size, void* value,
                  std::size_t* size_out) {
  const auto lock = enter();
  if (!is_live(queue)) return CL_INVALID_COMMAND_QUEUE;
  const Reply reply{size, value, size_out};
  switch (name) {
    case CL_QUEUE_CONTEXT: return reply.of(queue->context.get());
    case CL_QUEUE_DEVICE: return reply.of(queue->device);
    case CL_QUEUE_REFERENCE_COUNT: return reply.of(queue->references);
    case CL_QUEUE_PROPERTIES: return reply.of(queue->properties);
    case CL_QUEUE_PROPERTIES_ARRAY: return reply.bytes(std::as_bytes(std::span(queue->property_list)));
    default: return CL_INVALID_VALUE;
  }
}

cl_mem create_memory(std::size_t size, cl_mem_flags flags, cl_mem parent, cl_int* error, void* host = nullptr,
                     cl_context context = nullptr) {
  const auto lock = enter();
  if (size == 0) return refused(CL_INVALID_BUFFER_SIZE, error);
  return created(new _cl_mem{{}, size, flags, Reference(parent), host, context}, error);
}

cl_int memory_info(cl_mem memory, cl_mem_info name, std::size_t size, void* value, std::size_t* size_out) {
  const auto lock = enter();
  const Reply reply{size, value, size_out};
  switch (name) {
    case CL_MEM_TYPE: return reply.of(memory->type);
    case CL_MEM_SIZE: return reply.of(memory->size);
    case CL_MEM_HOST_PTR: return reply.of(memory->host);
    case CL_MEM_CONTEXT: return reply.of(memory->context);
    case CL_MEM_FLAGS: return reply.of(memory->flags);
    case CL_MEM_REFERENCE_COUNT: return reply.of(memory->references);
    case CL_MEM_ASSOCIATED_MEMOBJECT: return reply.of(memory->parent.get());
    case CL_IMAGE_ELEMENT_SIZE: return reply.of(kPixelSize);
    default: return CL_INVALID_VALUE;
  }
}

void install_memory(cl_icd_dispatch& table) {
  table.clCreateBuffer = [](cl_context context, cl_mem_flags flags, std::size_t size, void* host, cl_int* error) {
    return create_memory(size, flags, nullptr, error, host, context);
  };
  table.clCreateSubBuffer = [](cl_mem parent, cl_mem_flags flags, cl_buffer_create_type, const void* region,
                               cl_int* error) {
    return create_memory(static_cast<const cl_buffer_region*>(region)->size, flags, parent, error);
  };
  table.clCreateImage = [](cl_context, cl_mem_flags flags, const cl_image_format*, const cl_image_desc* image, void*,
                           cl_int* error) {
    return create_memory(image->image_width * std::max<std::size_t>(image->image_height, 1) * kPixelSize, flags,
                         image->buffer, error);
  };
  table.clCreatePipe = [](cl_context, cl_mem_flags flags, cl_uint size, cl_uint, const cl_pipe_properties*,
                          cl_int* error) {
    cl_mem pipe = create_memory(size, flags, nullptr, error);
    pipe->type = CL_MEM_OBJECT_PIPE;
    return pipe;
  };
  table.clGetMemObjectInfo = table.clGetImageInfo = memory_info;
  table.clSVMAlloc = [](cl_context, cl_svm_mem_flags, std::size_t size, cl_uint) { return std::malloc(size); };
  table.clSVMFree = [](cl_context, void* block) { std::free(block); };
}

void install_programs(cl_icd_dispatch& table) {
  table.clCreateProgramWithSource = [](cl_context, cl_uint count, const char** texts, const std::size_t*,
                                       cl_int* error) -> cl_program {
    const auto lock = enter();
    if (count == 0 || texts == nullptr) return refused(CL_INVALID_VALUE, error);
    return created(new _cl_program, error);
  };
  table.clGetProgramInfo = [](cl_program, cl_program_info name, std::size_t size, void* value, std::size_t* size_out) {
    const Reply reply{size, value, size_out};
    return name == CL_PROGRAM_NUM_DEVICES ? reply.of(cl_uint{1})
           : name == CL_PROGRAM_DEVICES   ? reply.of(cl_device_id{})
                                          : CL_INVALID_OPERATION;
  };
  // Only a failure is asked about.
  table.clGetProgramBuildInfo = [](cl_program, cl_device_id, cl_program_build_info name, std::size_t size, void* value,
                                   std::size_t* size_out) {
    const Reply reply{size, value, size_out};
    return name == CL_PROGRAM_BUILD_STATUS ? reply.of(cl_build_status{CL_BUILD_ERROR})
                                           : reply.text("warning: fine\nerror: secret_source_line\n");
  };
  table.clBuildProgram = [](cl_program, cl_uint, const cl_device_id*, const char* options, void (*)(cl_program, void*),
                            void*) {
    return options != nullptr && std::string_view(options) == "-bad-option" ? CL_INVALID_BUILD_OPTIONS : CL_SUCCESS;
  };
  table.clCreateKernel = [](cl_program program, const char* name, cl_int* error) -> cl_kernel {
    const auto lock = enter();
    if (name == nullptr) return refused(CL_INVALID_VALUE, error);
    return created(new _cl_kernel{{}, Reference(program), name}, error);
  };
  table.clGetKernelInfo = [](cl_kernel kernel, cl_kernel_info name, std::size_t size, void* value,
                             std::size_t* size_out) {
    const auto lock = enter();
    const Reply reply{size, value, size_out};
    if (name == CL_KERNEL_FUNCTION_NAME) return reply.text(kernel->name);
    if (name == CL_KERNEL_NUM_ARGS) return reply.of(kernel->arguments);
    return name == CL_KERNEL_PROGRAM ? reply.of(kernel->program.get()) : CL_INVALID_VALUE;
  };
  table.clGetKernelWorkGroupInfo = [](cl_kernel, cl_device_id, cl_kernel_work_group_info name, std::size_t size,
                                      void* value, std::size_t* size_out) {
    const auto lock = enter();
    ++counter("work_group_queries");
    const Reply reply{size, value, size_out};
    if (name == CL_KERNEL_WORK_GROUP_SIZE) return reply.of(std::size_t{256});
    return name == CL_KERNEL_LOCAL_MEM_SIZE ? reply.of(cl_ulong{512}) : CL_INVALID_VALUE;
  };
  table.clSetKernelArg = [](cl_kernel kernel, cl_uint index, std::size_t size, const void* value) {
    const auto lock = enter();
    kernel->arguments = std::max(kernel->arguments, index + 1);
    if (index != 0 || size != sizeof kernel->duration || value == nullptr) return CL_SUCCESS;
    std::memcpy(&kernel->duration, value, size);
    if (is_live(*static_cast<const void* const*>(value))) kernel->duration = 0;  // It is a buffer.
    return CL_SUCCESS;
  };
}

}  // namespace

void install_resources(cl_icd_dispatch& table) {
  install_counting<_cl_context, CL_INVALID_CONTEXT>(table.clRetainContext, table.clReleaseContext);
  install_counting<_cl_command_queue, CL_INVALID_COMMAND_QUEUE>(table.clRetainCommandQueue,
                                                                table.clReleaseCommandQueue);
  install_counting<_cl_mem, CL_INVALID_MEM_OBJECT>(table.clRetainMemObject, table.clReleaseMemObject);
  install_counting<_cl_program, CL_INVALID_PROGRAM>(table.clRetainProgram, table.clReleaseProgram);
  install_counting<_cl_kernel, CL_INVALID_KERNEL>(table.clRetainKernel, table.clReleaseKernel);
  install_counting<_cl_event, CL_INVALID_EVENT>(table.clRetainEvent, table.clReleaseEvent);

  table.clCreateContext = [](const cl_context_properties*, cl_uint, const cl_device_id*,
                             void (*)(const char*, const void*, std::size_t, void*), void*, cl_int* error) {
    const auto lock = enter();
    return created(new _cl_context, error);
  };
  table.clGetContextInfo = [](cl_context context, cl_context_info name, std::size_t size, void* value,
                              std::size_t* size_out) {
    const auto lock = enter();
    return name == CL_CONTEXT_REFERENCE_COUNT ? Reply{size, value, size_out}.of(context->references) : CL_INVALID_VALUE;
  };
  table.clCreateCommandQueue = [](cl_context context, cl_device_id device, cl_command_queue_properties properties,
                                  cl_int* error) { return create_queue(context, device, properties, {}, error); };
  table.clCreateCommandQueueWithProperties = create_queue_from_list;
  table.clGetCommandQueueInfo = queue_info;
  install_memory(table);
  install_programs(table);
}

}  // namespace kernlap::fake
