#include "replay/runner/stage.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/query.hpp"
#include "base/status.hpp"

namespace kernlap::replay {
namespace {

using ArgumentKind = captured::Argument::Kind;
using MemoryKind = captured::Memory::Kind;

constexpr std::array<std::size_t, 3> kCorner{};

std::array<std::size_t, 3> region_of(const captured::Image& image) { return {image.width, image.height, image.depth}; }

/// `create` takes the place for a status.
auto made(std::string_view action, auto create) {
  cl_int status = CL_SUCCESS;
  const auto object = create(&status);
  check_status(status, action);
  return object;
}

cl_mem make_image(cl_context context, const captured::Memory& memory) {
  const captured::Image& image = memory.image;
  const cl_image_format format{image.channel_order, image.channel_type};
  cl_image_desc shape{image.type, image.width, image.height, image.depth,
                      image.type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? image.height : image.depth};
  if (image.type == CL_MEM_OBJECT_IMAGE1D_BUFFER) {
    shape.buffer = made("allocate an image's buffer",
                        [&](cl_int* status) { return clCreateBuffer(context, 0, memory.bytes, nullptr, status); });
  }
  cl_mem object = made("make an image of the captured size and format", [&](cl_int* status) {
    return clCreateImage(context, memory.flags, &format, &shape, nullptr, status);
  });
  const auto pixel = query<std::size_t>(clGetImageInfo, object, CL_IMAGE_ELEMENT_SIZE);
  if (pixel != memory.bytes / image.width / image.height / image.depth)
    throw Error("an image's captured bytes do not fit its format");
  return object;
}

}  // namespace

std::vector<Contents> open_contents(const captured::Shelf& shelf, const captured::Launch& launch) {
  std::vector<Contents> all;
  for (const captured::Memory& memory : launch.memories) {
    Contents& contents = all.emplace_back(Contents{shelf.open(memory.before)});
    if (!memory.after.empty())
      contents.after = memory.after == memory.before ? contents.before : shelf.open(memory.after);
  }
  return all;
}

Stage::Stage(const Device& on, const captured::Launch& what, std::vector<Contents> with, unsigned time_limit)
    : device(on), launch(what), contents(std::move(with)), time_limit_(time_limit) {
  queue_ = made("create a queue", [&](cl_int* status) {
    return clCreateCommandQueue(device.context(), device.get(), CL_QUEUE_PROFILING_ENABLE, status);
  });
  for (const captured::Memory& memory : launch.memories) allocations_.push_back(allocate(memory));
  for (const captured::Argument& argument : launch.arguments) handles_.push_back(make_handle(argument));
}

Stage::Allocation Stage::allocate(const captured::Memory& memory) const {
  if (memory.kind == MemoryKind::image) return {make_image(device.context(), memory)};
  const std::string action = fmt::format("allocate {} bytes", memory.bytes);
  // Without SVM, a buffer and its sub-buffers stand in for a block and the pointers into it.
  if (memory.kind == MemoryKind::svm &&
      query<cl_device_svm_capabilities>(clGetDeviceInfo, device.get(), CL_DEVICE_SVM_CAPABILITIES) != 0) {
    void* block = clSVMAlloc(device.context(), CL_MEM_READ_WRITE, memory.bytes, 0);
    check_status(block != nullptr ? CL_SUCCESS : CL_OUT_OF_RESOURCES, action);
    return {.svm = static_cast<char*>(block)};
  }
  return {made(action, [&](cl_int* status) {
    return clCreateBuffer(device.context(), memory.flags, memory.bytes, nullptr, status);
  })};
}

void* Stage::make_handle(const captured::Argument& argument) const {
  if (argument.kind == ArgumentKind::sampler) {
    return made("make a sampler", [&](cl_int* status) {
      return clCreateSampler(device.context(), argument.value[0], argument.value[1], argument.value[2], status);
    });
  }
  if (argument.kind != ArgumentKind::memory) return nullptr;
  const Allocation& allocation = allocations_[argument.memory];
  if (allocation.svm != nullptr) return allocation.svm + argument.offset;
  if (argument.bytes == launch.memories[argument.memory].bytes) return allocation.object;
  const cl_buffer_region region{argument.offset, argument.bytes};
  return made(fmt::format("make a sub-buffer at byte {}", argument.offset), [&](cl_int* status) {
    return clCreateSubBuffer(allocation.object, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, status);
  });
}

void Stage::bind(cl_kernel kernel) const {
  const auto count = query<cl_uint>(clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS);
  if (count != launch.arguments.size())
    throw Error(fmt::format("the kernel takes {} arguments, and the capture has {}", count, launch.arguments.size()));
  for (cl_uint index = 0; index < count; ++index) {
    const captured::Argument& argument = launch.arguments[index];
    const std::vector<unsigned char> bytes(argument.value.begin(), argument.value.end());
    const bool is_svm = argument.kind == ArgumentKind::memory && allocations_[argument.memory].svm != nullptr;
    const cl_int status =
        argument.kind == ArgumentKind::value   ? clSetKernelArg(kernel, index, bytes.size(), bytes.data())
        : argument.kind == ArgumentKind::local ? clSetKernelArg(kernel, index, argument.bytes, nullptr)
        : is_svm                               ? clSetKernelArgSVMPointer(kernel, index, handles_[index])
                 : clSetKernelArg(kernel, index, sizeof(void*), static_cast<const void*>(&handles_[index]));
    check_status(status, fmt::format("set argument {}", index));
  }
}

void Stage::restore(std::size_t memory) const {
  const captured::Memory& stored = launch.memories[memory];
  const auto [spare, is_new] = spares_.try_emplace(memory);
  if (is_new && device.info().is_gpu && stored.kind == MemoryKind::buffer) {
    auto* bytes = const_cast<char*>(contents[memory].before->text().data());
    spare->second = Buffer::adopt(clCreateBuffer(device.context(), CL_MEM_COPY_HOST_PTR, stored.bytes, bytes, nullptr));
  }
  if (!spare->second || clEnqueueCopyBuffer(queue_, spare->second.get(), allocations_[memory].object, 0, 0,
                                            stored.bytes, 0, nullptr, nullptr) != CL_SUCCESS)
    upload(memory);
}

void Stage::upload(std::size_t memory) const {
  const auto [object, svm] = allocations_[memory];
  const captured::Memory& stored = launch.memories[memory];
  const char* bytes = contents[memory].before->text().data();
  check_status(svm != nullptr ? clEnqueueSVMMemcpy(queue_, CL_TRUE, svm, bytes, stored.bytes, 0, nullptr, nullptr)
               : stored.kind == MemoryKind::image
                   ? clEnqueueWriteImage(queue_, object, CL_TRUE, kCorner.data(), region_of(stored.image).data(), 0, 0,
                                         bytes, 0, nullptr, nullptr)
                   : clEnqueueWriteBuffer(queue_, object, CL_TRUE, 0, stored.bytes, bytes, 0, nullptr, nullptr),
               "write the kernel's memory");
}

void Stage::restore_all() const {
  for (std::size_t memory = 0; memory < allocations_.size(); ++memory) upload(memory);
}

std::string Stage::read(std::size_t memory) const {
  const auto [object, svm] = allocations_[memory];
  const captured::Memory& stored = launch.memories[memory];
  std::string text(stored.bytes, '\0');
  char* bytes = text.data();
  check_status(svm != nullptr ? clEnqueueSVMMemcpy(queue_, CL_TRUE, bytes, svm, stored.bytes, 0, nullptr, nullptr)
               : stored.kind == MemoryKind::image
                   ? clEnqueueReadImage(queue_, object, CL_TRUE, kCorner.data(), region_of(stored.image).data(), 0, 0,
                                        bytes, 0, nullptr, nullptr)
                   : clEnqueueReadBuffer(queue_, object, CL_TRUE, 0, stored.bytes, bytes, 0, nullptr, nullptr),
               "read the kernel's memory");
  return text;
}

Nanoseconds Stage::run(cl_kernel kernel, const Sizes& global, const Sizes& local, const Sizes& offset) const {
  const auto first_of = [](const Sizes& sizes) { return sizes.empty() ? nullptr : sizes.data(); };
  clFinish(queue_);
  std::signal(SIGALRM, SIG_DFL);
  alarm(time_limit_);
  cl_event raw = nullptr;
  const cl_int refusal = clEnqueueNDRangeKernel(queue_, kernel, static_cast<cl_uint>(global.size()), first_of(offset),
                                                global.data(), first_of(local), 0, nullptr, &raw);
  const auto event = Handle<cl_event>::adopt(refusal == CL_SUCCESS ? raw : nullptr);
  const cl_int failure = event ? clWaitForEvents(1, &raw) : CL_SUCCESS;
  alarm(0);
  check_status(refusal, "launch it");
  if (failure != CL_SUCCESS) throw DeviceLost("the launch failed with " + describe_status(failure));
  const auto start = query<cl_ulong>(clGetEventProfilingInfo, raw, CL_PROFILING_COMMAND_START);
  const auto end = query<cl_ulong>(clGetEventProfilingInfo, raw, CL_PROFILING_COMMAND_END);
  return end > 0 && end >= start ? static_cast<Nanoseconds>(end - start) : -1;
}

}  // namespace kernlap::replay
