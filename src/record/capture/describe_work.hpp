// What each enqueue function's arguments say about its command. They are read only after the driver has accepted them.
#pragma once

#include <algorithm>
#include <tuple>

#include "base/query.hpp"
#include "record/capture/memory.hpp"

namespace kernlap::capture {

/// The position of the `blocking` argument, or 0.
template <Function F>
constexpr std::size_t blocking_position() {
  using enum Function;
  if (kIsOneOf<F, clEnqueueSVMMemcpy, clEnqueueSVMMap, clEnqueueMemcpyINTEL, clEnqueueSVMMemcpyARM, clEnqueueSVMMapARM>)
    return 1;
  if (kIsOneOf<F, clEnqueueReadHostPipeINTEL, clEnqueueWriteHostPipeINTEL>) return 3;
  return kIsOneOf<F, clEnqueueReadBuffer, clEnqueueWriteBuffer, clEnqueueReadBufferRect, clEnqueueWriteBufferRect,
                  clEnqueueReadImage, clEnqueueWriteImage, clEnqueueMapBuffer, clEnqueueMapImage>
             ? 2
             : 0;
}

struct Transfer {
  trace::Work work{};
  std::size_t bytes = 0;
  const void* source = nullptr;
  const void* target = nullptr;
  const void* host = nullptr;
  std::size_t offset = 0;

  trace::Command command() const {
    return {.work = work,
            .bytes = bytes,
            .source = source != nullptr ? allocation_id(source) : 0,
            .target = target != nullptr ? allocation_id(target) : 0,
            .offset = offset,
            .host_address = reinterpret_cast<std::uintptr_t>(host)};
  }
};

inline std::size_t volume(const std::size_t* region) {
  return region != nullptr ? region[0] * std::max<std::size_t>(region[1], 1) * std::max<std::size_t>(region[2], 1) : 0;
}

/// For the functions that move memory; for the rest, Work::other.
template <Function F, class Arguments>
Transfer describe_transfer(const Dispatch& next, const Arguments& a) {
  using enum Function;
  using std::get;
  using trace::Work;
  [[maybe_unused]] const auto pixels = [&](cl_mem image, const std::size_t* region) {
    return volume(region) * query<std::size_t>(next.clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE);
  };
  if constexpr (F == clEnqueueReadBuffer) {
    return {Work::read, get<4>(a), get<1>(a), nullptr, get<5>(a), get<3>(a)};
  } else if constexpr (F == clEnqueueWriteBuffer) {
    return {Work::write, get<4>(a), nullptr, get<1>(a), get<5>(a), get<3>(a)};
  } else if constexpr (F == clEnqueueReadBufferRect) {
    return {Work::read, volume(get<5>(a)), get<1>(a), nullptr, get<10>(a)};
  } else if constexpr (F == clEnqueueWriteBufferRect) {
    return {Work::write, volume(get<5>(a)), nullptr, get<1>(a), get<10>(a)};
  } else if constexpr (F == clEnqueueReadImage) {
    return {Work::read, pixels(get<1>(a), get<4>(a)), get<1>(a), nullptr, get<7>(a)};
  } else if constexpr (F == clEnqueueWriteImage) {
    return {Work::write, pixels(get<1>(a), get<4>(a)), nullptr, get<1>(a), get<7>(a)};
  } else if constexpr (F == clEnqueueCopyBuffer) {
    return {Work::copy, get<5>(a), get<1>(a), get<2>(a), nullptr, get<4>(a)};
  } else if constexpr (F == clEnqueueCopyBufferRect) {
    return {Work::copy, volume(get<5>(a)), get<1>(a), get<2>(a)};
  } else if constexpr (F == clEnqueueCopyImage) {
    return {Work::copy, pixels(get<1>(a), get<5>(a)), get<1>(a), get<2>(a)};
  } else if constexpr (F == clEnqueueCopyImageToBuffer) {
    return {Work::copy, pixels(get<1>(a), get<4>(a)), get<1>(a), get<2>(a), nullptr, get<5>(a)};
  } else if constexpr (F == clEnqueueCopyBufferToImage) {
    return {Work::copy, pixels(get<2>(a), get<5>(a)), get<1>(a), get<2>(a), nullptr, get<3>(a)};
  } else if constexpr (kIsOneOf<F, clEnqueueSVMMemcpy, clEnqueueSVMMemcpyARM, clEnqueueMemcpyINTEL>) {
    return {Work::copy, get<4>(a), get<3>(a), get<2>(a), get<3>(a)};
  } else if constexpr (F == clEnqueueFillBuffer) {
    return {Work::fill, get<5>(a), nullptr, get<1>(a), nullptr, get<4>(a)};
  } else if constexpr (F == clEnqueueFillImage) {
    return {Work::fill, pixels(get<1>(a), get<4>(a)), nullptr, get<1>(a)};
  } else if constexpr (kIsOneOf<F, clEnqueueSVMMemFill, clEnqueueSVMMemFillARM, clEnqueueMemFillINTEL>) {
    return {Work::fill, get<4>(a), nullptr, get<1>(a), get<1>(a)};
  } else if constexpr (F == clEnqueueMemsetINTEL) {
    return {Work::fill, get<3>(a), nullptr, get<1>(a), get<1>(a)};
  } else if constexpr (kIsOneOf<F, clEnqueueReadHostPipeINTEL, clEnqueueWriteHostPipeINTEL>) {
    return {F == clEnqueueReadHostPipeINTEL ? Work::read : Work::write, get<5>(a), nullptr, nullptr, get<4>(a)};
  } else if constexpr (F == clEnqueueMapBuffer) {
    return {Work::map, get<5>(a), get<1>(a), nullptr, nullptr, get<4>(a)};
  } else if constexpr (F == clEnqueueMapImage) {
    return {Work::map, pixels(get<1>(a), get<5>(a)), get<1>(a)};
  } else if constexpr (kIsOneOf<F, clEnqueueSVMMap, clEnqueueSVMMapARM>) {
    return {Work::map, get<4>(a), get<3>(a), nullptr, get<3>(a)};
  } else if constexpr (F == clEnqueueUnmapMemObject) {
    return {Work::unmap, 0, nullptr, get<1>(a), get<2>(a)};
  } else if constexpr (kIsOneOf<F, clEnqueueSVMUnmap, clEnqueueSVMUnmapARM>) {
    return {Work::unmap, 0, nullptr, get<1>(a), get<1>(a)};
  } else if constexpr (kIsOneOf<F, clEnqueueMigrateMemObjects, clEnqueueSVMMigrateMem, clEnqueueMigrateMemINTEL,
                                clEnqueueMigrateMemObjectEXT>) {
    return {Work::migrate};
  } else {
    return {Work::other};
  }
}

template <Function F, class Arguments>
trace::Command describe_work(const Dispatch& next, const Arguments& a) {
  using enum Function;
  using std::get;
  using trace::Work;
  if constexpr (F == clEnqueueNDRangeKernel) {
    const auto sizes = [&](const std::size_t* values) {
      return values != nullptr ? trace::List(values, std::min(get<2>(a), 16U)) : trace::List();
    };
    return {.work = Work::kernel,
            .global_size = sizes(get<4>(a)),
            .local_size = sizes(get<5>(a)),
            .global_offset = sizes(get<3>(a))};
  } else if constexpr (F == clEnqueueTask) {
    static constexpr std::array<std::uint64_t, 1> kOne{1};
    return {.work = Work::kernel, .global_size = kOne, .local_size = kOne};
  } else if constexpr (F == clEnqueueNativeKernel) {
    return {.work = Work::kernel};
  } else if constexpr (kIsOneOf<F, clEnqueueMarker, clEnqueueMarkerWithWaitList, clEnqueueSignalSemaphoresKHR,
                                clEnqueueMemAdviseINTEL>) {
    return {.work = Work::marker};
  } else if constexpr (kIsOneOf<F, clEnqueueBarrier, clEnqueueBarrierWithWaitList, clEnqueueWaitForEvents,
                                clEnqueueWaitSemaphoresKHR>) {
    return {.work = Work::barrier};
  } else if constexpr (kIsOneOf<F, clEnqueueCommandBufferKHR, clEnqueueRecordingQCOM>) {
    return {.work = Work::command_buffer};
  } else {
    return describe_transfer<F>(next, a).command();
  }
}

}  // namespace kernlap::capture
