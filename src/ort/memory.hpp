// Tensors on the device. ONNX Runtime wants pointers, and adds offsets to them. So each buffer has a range of addresses,
// at which no memory can be read. Everything here is thread-safe, and fails by throwing Error.
#pragma once

#include "kernlap/device.hpp"
#include "ort/api.hpp"

namespace kernlap::ort {

/// Not a PCI vendor's, which have 16 bits. With a device's position in list_devices(), it names that device's memory.
inline constexpr std::uint32_t kVendorId = 0x6b6c6170;

struct Place {
  std::size_t device = 0;  ///< A position in list_devices().
  Buffer buffer = {};      ///< Null for the host's memory.
  std::size_t offset = 0;
};

Place place_of(const void* address);
/// Between any two of the host and devices. Both wait until it is done.
void copy_bytes(const void* source, void* target, std::size_t bytes);
void copy_from_buffer(std::size_t device, const Buffer& source, void* target, std::size_t bytes);

OrtAllocator* make_allocator(const OrtMemoryInfo* info);
void release_allocator(OrtAllocator* allocator);
/// It lasts for good.
OrtDataTransferImpl* data_transfer();

}  // namespace kernlap::ort
