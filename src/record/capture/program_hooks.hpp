// Hooks for making and building programs, and for making kernels.
#pragma once

#include "record/capture/programs.hpp"

namespace kernlap::capture {

using BuildCallback = void(CL_CALLBACK*)(cl_program, void*);

/// Notes a new program that was made from `count` pieces of text or binary.
template <class Piece>
cl_program made_from(cl_program program, cl_uint count, Piece piece) {
  if (program == nullptr) return nullptr;
  guarded([&] {
    std::uint64_t hash = 0;
    for (cl_uint i = 0; i < count; ++i) hash = trace::stable_hash(piece(i), hash);
    note_program(program, hash);
  });
  return program;
}

inline std::string_view bytes_at(const void* start, std::size_t size) {
  return {static_cast<const char*>(start), size};
}

inline cl_program hook(Call<Function::clCreateProgramWithSource>& call, cl_context context, cl_uint count,
                       const char** texts, const std::size_t* sizes, cl_int* error) {
  return made_from(call.forward(context, count, texts, sizes, error), count, [&](cl_uint i) {
    return sizes != nullptr && sizes[i] != 0 ? bytes_at(texts[i], sizes[i]) : std::string_view(texts[i]);
  });
}

inline cl_program hook(Call<Function::clCreateProgramWithBinary>& call, cl_context context, cl_uint count,
                       const cl_device_id* devices, const std::size_t* sizes, const unsigned char** binaries,
                       cl_int* statuses, cl_int* error) {
  return made_from(call.forward(context, count, devices, sizes, binaries, statuses, error), count,
                   [&](cl_uint i) { return bytes_at(binaries[i], binaries[i] != nullptr ? sizes[i] : 0); });
}

template <Function F>
  requires kIsOneOf<F, Function::clCreateProgramWithIL, Function::clCreateProgramWithILKHR>
cl_program hook(Call<F>& call, cl_context context, const void* code, std::size_t size, cl_int* error) {
  return made_from(call.forward(context, code, size, error), 1, [&](cl_uint) { return bytes_at(code, size); });
}

inline cl_program hook(Call<Function::clCreateProgramWithBuiltInKernels>& call, cl_context context, cl_uint count,
                       const cl_device_id* devices, const char* names, cl_int* error) {
  return made_from(call.forward(context, count, devices, names, error), 1, [&](cl_uint) { return names; });
}

inline cl_int hook(Call<Function::clBuildProgram>& call, cl_program program, cl_uint count, const cl_device_id* devices,
                   const char* options, BuildCallback callback, void* data) {
  call.announce();
  call.forward(program, count, devices, options, callback, data);
  guarded([&] { record_build(call, program, options, callback != nullptr); });
  return call.status;
}

inline cl_int hook(Call<Function::clCompileProgram>& call, cl_program program, cl_uint count,
                   const cl_device_id* devices, const char* options, cl_uint header_count, const cl_program* headers,
                   const char** header_names, BuildCallback callback, void* data) {
  call.announce();
  call.forward(program, count, devices, options, header_count, headers, header_names, callback, data);
  guarded([&] { record_build(call, program, options, callback != nullptr); });
  return call.status;
}

inline cl_program hook(Call<Function::clLinkProgram>& call, cl_context context, cl_uint count,
                       const cl_device_id* devices, const char* options, cl_uint input_count, const cl_program* inputs,
                       BuildCallback callback, void* data, cl_int* error) {
  call.announce();
  std::uint64_t input_hash = 0;
  cl_program program =
      made_from(call.forward(context, count, devices, options, input_count, inputs, callback, data, error), input_count,
                [&](cl_uint i) {
                  input_hash = compiled_hash_of(inputs[i]);
                  return bytes_at(&input_hash, sizeof input_hash);
                });
  guarded([&] {
    // The callback may have taken references before we knew the program, so it is never forgotten.
    if (callback != nullptr) keep_for_good(program);
    record_build(call, program, options, callback != nullptr);
  });
  return program;
}

inline cl_int hook(Call<Function::clSetKernelArg>& call, cl_kernel kernel, cl_uint index, std::size_t size,
                   const void* value) {
  if (call.forward(kernel, index, size, value) == CL_SUCCESS)
    guarded([&] { note_argument(call.thread, kernel, index, size, value); });
  return call.status;
}

inline cl_int hook(Call<Function::clCreateKernelsInProgram>& call, cl_program program, cl_uint capacity,
                   cl_kernel* kernels, cl_uint* count_out) {
  cl_uint count = 0;
  if (count_out == nullptr && kernels != nullptr) count_out = &count;
  if (call.forward(program, capacity, kernels, count_out) == CL_SUCCESS && kernels != nullptr) {
    guarded([&] {
      std::for_each_n(kernels, std::min(capacity, *count_out),
                      [&](cl_kernel kernel) { describe_kernel(call.next, kernel); });
    });
  }
  return call.status;
}

}  // namespace kernlap::capture
