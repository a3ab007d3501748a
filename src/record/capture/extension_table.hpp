// The functions that programs look up by name: every one for Linux in Khronos's registry that is not in the dispatch
// table, and Qualcomm's recordings.
#pragma once

#define CL_ENABLE_BETA_EXTENSIONS
#include <CL/cl_ext.h>

#include <cstdint>
#include <utility>

namespace kernlap::capture {

/// An argument that is only passed on. Any integer or pointer fits, so the table needs no vendor's header. Where a
/// provisional extension has gained a parameter, the longer form serves for both.
using Word = std::uintptr_t;
using Sizes = const std::size_t*;
struct Semaphore;
struct RecordingHandle;

template <class... Parameters>
using Takes = cl_int (*)(Parameters...);
template <class Result, class... Parameters>
using Makes = Result (*)(Parameters..., cl_int*);
template <class... Parameters>
using Enqueues = Takes<cl_command_queue, Parameters..., cl_uint, const cl_event*, cl_event*>;

template <std::size_t... Position>
Takes<decltype(Word{Position})...> taking_words(std::index_sequence<Position...>);
template <std::size_t Count>
using TakesWords = decltype(taking_words(std::make_index_sequence<Count>()));

}  // namespace kernlap::capture

/// X(name, type of a pointer to it)
// clang-format off
#define KERNLAP_EXTENSION_ENTRY_POINTS(X) \
  X(clCancelCommandsIMG, TakesWords<2>) \
  X(clCommandBarrierWithWaitListKHR, TakesWords<7>) \
  X(clCommandCopyBufferKHR, TakesWords<12>) \
  X(clCommandCopyBufferRectKHR, TakesWords<16>) \
  X(clCommandCopyBufferToImageKHR, TakesWords<12>) \
  X(clCommandCopyImageKHR, TakesWords<12>) \
  X(clCommandCopyImageToBufferKHR, TakesWords<12>) \
  X(clCommandFillBufferKHR, TakesWords<12>) \
  X(clCommandFillImageKHR, TakesWords<11>) \
  X(clCommandNDRangeKernelKHR, \
    Takes<cl_command_buffer_khr, Word, Word, cl_kernel, cl_uint, Sizes, Sizes, Sizes, Word, Word, Word, Word>) \
  X(clCommandSVMMemFillKHR, TakesWords<11>) \
  X(clCommandSVMMemcpyKHR, TakesWords<10>) \
  X(clCreateAcceleratorINTEL, Makes<void*, Word, Word, Word, Word>) \
  X(clCreateBufferWithPropertiesINTEL, decltype(&::clCreateBufferWithProperties)) \
  X(clCreateCommandBufferKHR, decltype(&::clCreateCommandBufferKHR)) \
  X(clCreateCommandQueueWithPropertiesKHR, decltype(&::clCreateCommandQueueWithProperties)) \
  X(clCreateFromVA_APIMediaSurfaceINTEL, Makes<cl_mem, Word, Word, Word, Word>) \
  X(clCreateProgramWithILKHR, decltype(&::clCreateProgramWithIL)) \
  X(clCreateSemaphoreWithPropertiesKHR, Makes<Semaphore*, Word, Word>) \
  X(clDeviceMemAllocINTEL, Makes<void*, Word, Word, Word, std::size_t, Word>) \
  X(clEndRecordingQCOM, Takes<RecordingHandle*>) \
  X(clEnqueueAcquireExternalMemObjectsKHR, Enqueues<Word, Word>) \
  X(clEnqueueAcquireGrallocObjectsIMG, Enqueues<Word, Word>) \
  X(clEnqueueAcquireVA_APIMediaSurfacesINTEL, Enqueues<Word, Word>) \
  X(clEnqueueCommandBufferKHR, decltype(&::clEnqueueCommandBufferKHR)) \
  X(clEnqueueGenerateMipmapIMG, Enqueues<Word, Word, Word, Word, Word>) \
  X(clEnqueueMemAdviseINTEL, Enqueues<Word, Word, Word>) \
  X(clEnqueueMemFillINTEL, decltype(&::clEnqueueSVMMemFill)) \
  X(clEnqueueMemcpyINTEL, decltype(&::clEnqueueSVMMemcpy)) \
  X(clEnqueueMemsetINTEL, Enqueues<void*, Word, std::size_t>) \
  X(clEnqueueMigrateMemINTEL, Enqueues<Word, Word, Word>) \
  X(clEnqueueMigrateMemObjectEXT, Enqueues<Word, Word, Word>) \
  X(clEnqueueReadHostPipeINTEL, Enqueues<Word, Word, cl_bool, void*, std::size_t>) \
  X(clEnqueueRecordingQCOM, Enqueues<RecordingHandle*, Word, Word, Word, Word, Word, Word, Word, Word>) \
  X(clEnqueueReleaseExternalMemObjectsKHR, Enqueues<Word, Word>) \
  X(clEnqueueReleaseGrallocObjectsIMG, Enqueues<Word, Word>) \
  X(clEnqueueReleaseVA_APIMediaSurfacesINTEL, Enqueues<Word, Word>) \
  X(clEnqueueSVMFreeARM, decltype(&::clEnqueueSVMFree)) \
  X(clEnqueueSVMMapARM, decltype(&::clEnqueueSVMMap)) \
  X(clEnqueueSVMMemFillARM, decltype(&::clEnqueueSVMMemFill)) \
  X(clEnqueueSVMMemcpyARM, decltype(&::clEnqueueSVMMemcpy)) \
  X(clEnqueueSVMUnmapARM, decltype(&::clEnqueueSVMUnmap)) \
  X(clEnqueueSignalSemaphoresKHR, Enqueues<cl_uint, Semaphore* const*, Word>) \
  X(clEnqueueWaitSemaphoresKHR, Enqueues<cl_uint, Semaphore* const*, Word>) \
  X(clEnqueueWriteHostPipeINTEL, Enqueues<Word, Word, cl_bool, void*, std::size_t>) \
  X(clFinalizeCommandBufferKHR, TakesWords<1>) \
  X(clGetAcceleratorInfoINTEL, TakesWords<5>) \
  X(clGetCommandBufferInfoKHR, TakesWords<5>) \
  X(clGetDeviceIDsFromVA_APIMediaAdapterINTEL, TakesWords<7>) \
  X(clGetDeviceImageInfoQCOM, TakesWords<8>) \
  X(clGetImageRequirementsInfoEXT, TakesWords<9>) \
  X(clGetKernelSuggestedLocalWorkSize, TakesWords<6>) \
  X(clGetKernelSuggestedLocalWorkSizeKHR, TakesWords<6>) \
  X(clGetMemAllocInfoINTEL, TakesWords<6>) \
  X(clGetMutableCommandInfoKHR, TakesWords<5>) \
  X(clGetSVMPointerInfoKHR, TakesWords<7>) \
  X(clGetSVMSuggestedTypeIndexKHR, TakesWords<6>) \
  X(clGetSemaphoreHandleForTypeKHR, TakesWords<6>) \
  X(clGetSemaphoreInfoKHR, TakesWords<5>) \
  X(clGetSupportedGLTextureFormatsINTEL, TakesWords<6>) \
  X(clGetSupportedVA_APIMediaSurfaceFormatsINTEL, TakesWords<7>) \
  X(clHostMemAllocINTEL, Makes<void*, Word, Word, std::size_t, Word>) \
  X(clImportMemoryARM, Makes<cl_mem, Word, Word, Word, Word, Word>) \
  X(clMemBlockingFreeINTEL, Takes<Word, void*>) \
  X(clMemFreeINTEL, Takes<Word, void*>) \
  X(clNewRecordingQCOM, Makes<RecordingHandle*, cl_command_queue>) \
  X(clReImportSemaphoreSyncFdKHR, TakesWords<3>) \
  X(clReleaseAcceleratorINTEL, TakesWords<1>) \
  X(clReleaseCommandBufferKHR, decltype(&::clReleaseCommandBufferKHR)) \
  X(clReleaseRecordingQCOM, Takes<RecordingHandle*>) \
  X(clReleaseSemaphoreKHR, Takes<Semaphore*>) \
  X(clRemapCommandBufferKHR, \
    Makes<cl_command_buffer_khr, cl_command_buffer_khr, Word, cl_uint, const cl_command_queue*, Word, Word, Word>) \
  X(clRetainAcceleratorINTEL, TakesWords<1>) \
  X(clRetainCommandBufferKHR, decltype(&::clRetainCommandBufferKHR)) \
  X(clRetainRecordingQCOM, Takes<RecordingHandle*>) \
  X(clRetainSemaphoreKHR, Takes<Semaphore*>) \
  X(clSVMAllocARM, decltype(&::clSVMAlloc)) \
  X(clSVMAllocWithPropertiesKHR, Makes<void*, Word, Word, Word, std::size_t>) \
  X(clSVMFreeARM, decltype(&::clSVMFree)) \
  X(clSVMFreeWithPropertiesKHR, Takes<Word, Word, Word, void*>) \
  X(clSetContentSizeBufferPoCL, TakesWords<2>) \
  X(clSetKernelArgDevicePointerEXT, TakesWords<3>) \
  X(clSetKernelArgMemPointerINTEL, TakesWords<3>) \
  X(clSetKernelArgSVMPointerARM, TakesWords<3>) \
  X(clSetKernelExecInfoARM, TakesWords<4>) \
  X(clSetPerfHintQCOM, TakesWords<2>) \
  X(clSharedMemAllocINTEL, Makes<void*, Word, Word, Word, std::size_t, Word>) \
  X(clTerminateContextKHR, TakesWords<1>) \
  X(clUpdateMutableCommandsKHR, Takes<cl_command_buffer_khr, Word, Word, Word>)
// clang-format on
