// What `run --capture` adds around the ordinary hooks.
#pragma once

#include "base/unobtrusive.hpp"
#include "record/capture/lift/arguments.hpp"
#include "record/capture/lift/lifting.hpp"
#include "record/capture/lift/recipes.hpp"

namespace kernlap::capture::lift {

// `learn` exists for each call that a capture must know of. It gets what the call returned, and then its arguments.

void learn(const Call<Function::clCreateProgramWithSource>& /*call*/, cl_program program, cl_context /*context*/,
           cl_uint count, const char** texts, const std::size_t* sizes, auto... /*rest*/) {
  note_source(program, {texts, count}, sizes);
}

template <Function F>
  requires kIsOneOf<F, Function::clCreateProgramWithIL, Function::clCreateProgramWithILKHR>
void learn(const Call<F>& /*call*/, cl_program program, cl_context /*context*/, const void* code, std::size_t size,
           auto... /*rest*/) {
  note_il(program, {static_cast<const char*>(code), size});
}

void learn(const Call<Function::clCreateProgramWithBinary>& /*call*/, cl_program program, cl_context /*context*/,
           cl_uint count, const cl_device_id* devices, const std::size_t* sizes, const unsigned char** binaries,
           auto... /*rest*/) {
  note_binaries(program, {devices, count}, sizes, binaries);
}

void learn(const Call<Function::clCreateProgramWithBuiltInKernels>& /*call*/, cl_program program, auto... /*rest*/) {
  note_built_in(program);
}

void learn(const Call<Function::clBuildProgram>& call, cl_int /*status*/, cl_program program, cl_uint /*count*/,
           const cl_device_id* /*devices*/, const char* options, auto... /*rest*/) {
  note_build(call.next, program, options);
}

void learn(const Call<Function::clCompileProgram>& call, cl_int /*status*/, cl_program program, cl_uint /*count*/,
           const cl_device_id* /*devices*/, const char* options, cl_uint header_count, const cl_program* headers,
           const char** names, auto... /*rest*/) {
  note_build(call.next, program, options, {headers, header_count}, names);
}

void learn(const Call<Function::clLinkProgram>& /*call*/, cl_program program, cl_context /*context*/, cl_uint /*count*/,
           const cl_device_id* /*devices*/, const char* options, cl_uint input_count, const cl_program* inputs,
           auto... /*rest*/) {
  note_link(program, options, {inputs, input_count});
}

void learn(const Call<Function::clGetProgramInfo>& call, cl_int /*status*/, cl_program program, cl_program_info name,
           std::size_t size, void* value, auto... /*rest*/) {
  if (name == CL_PROGRAM_BINARIES && value != nullptr)
    note_exported(call.next, program, {static_cast<unsigned char**>(value), size / sizeof value});
}

inline void learn(const Call<Function::clSetKernelArg>& /*call*/, cl_int /*status*/, cl_kernel kernel, cl_uint index,
                  std::size_t size, const void* value) {
  note_value(kernel, index, size, value);
}

inline void learn(const Call<Function::clSetKernelArgSVMPointer>& /*call*/, cl_int /*status*/, cl_kernel kernel,
                  cl_uint index, const void* pointer) {
  note_svm_pointer(kernel, index, pointer);
}

void learn(const Call<Function::clSetKernelExecInfo>& /*call*/, cl_int /*status*/, cl_kernel kernel,
           cl_kernel_exec_info name, std::size_t size, auto... /*rest*/) {
  if (name == CL_KERNEL_EXEC_INFO_SVM_PTRS) note_indirect_use(kernel, size > 0);
}

void learn(const Call<Function::clCloneKernel>& /*call*/, cl_kernel clone, cl_kernel original, auto... /*rest*/) {
  note_clone(clone, original);
}

template <Function F>
  requires kIsOneOf<F, Function::clCreateSampler, Function::clCreateSamplerWithProperties>
void learn(const Call<F>& call, cl_sampler sampler, auto... /*rest*/) {
  note_sampler(call.next, sampler);
}

template <Function F, class... Arguments>
concept Teaches =
    requires(const Call<F>& call, Arguments... arguments) { learn(call, call.real(arguments...), arguments...); };

// `around` exists for each call that capturing concerns, and calls its ordinary hook.

template <Function F, class... Arguments>
  requires Teaches<F, Arguments...>
auto around(Call<F>& call, Arguments... arguments) {
  const auto result = hook(call, arguments...);
  const Unobtrusive unobtrusive;
  if ((result == decltype(result){}) != std::is_pointer_v<decltype(result)>)
    guarded([&] { learn(call, result, arguments...); });
  return result;
}

/// `launch` takes a wait list and a place for the event.
cl_int launch_captured(const Dispatch& next, Request request, cl_uint wait_count, const cl_event* waits,
                       cl_event* event, auto launch) {
  if ((wait_count == 0) != (waits == nullptr)) return launch(wait_count, waits, event);
  request.waits = {waits, wait_count};
  Lifting lifting(next, request);
  if (!lifting) return launch(wait_count, waits, event);
  const std::span<const cl_event> all = lifting.waits();
  cl_event own = nullptr;
  const cl_int status = launch(static_cast<cl_uint>(all.size()), all.empty() ? nullptr : all.data(), &own);
  lifting.finish(status == CL_SUCCESS ? own : nullptr, event);
  return status;
}

inline cl_int around(Call<Function::clEnqueueNDRangeKernel>& call, cl_command_queue queue, cl_kernel kernel,
                     cl_uint axes, const std::size_t* offset, const std::size_t* global, const std::size_t* local,
                     cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return launch_captured(call.next, {queue, kernel, axes, offset, global, local}, wait_count, waits, event,
                         [&](auto... rest) { return hook(call, queue, kernel, axes, offset, global, local, rest...); });
}

inline cl_int around(Call<Function::clEnqueueTask>& call, cl_command_queue queue, cl_kernel kernel, cl_uint wait_count,
                     const cl_event* waits, cl_event* event) {
  static constexpr std::size_t kOne = 1;
  return launch_captured(call.next, {queue, kernel, 1, nullptr, &kOne, &kOne}, wait_count, waits, event,
                         [&](auto... rest) { return hook(call, queue, kernel, rest...); });
}

template <Function F>
  requires kIsOneOf<F, Function::clFinish, Function::clWaitForEvents, Function::clEnqueueReadBuffer>
cl_int around(Call<F>& call, auto... arguments) {
  const cl_int status = hook(call, arguments...);
  if (call.thread.hook_depth == 1) conclude_finished_captures();
  return status;
}

cl_int around(Call<Function::clGetEventProfilingInfo>& call, cl_event event, auto... rest) {
  return hook(call, event_behind(event), rest...);
}

cl_int around(Call<Function::clGetEventInfo>& call, cl_event event, cl_event_info name, auto... rest) {
  return hook(call, name == CL_EVENT_COMMAND_TYPE ? event_behind(event) : event, name, rest...);
}

}  // namespace kernlap::capture::lift
