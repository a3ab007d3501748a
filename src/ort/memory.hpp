// Tensors on the device. ONNX Runtime wants pointers, and adds offsets to them. So each buffer has a range of
// addresses, at which no memory can be read. Everything here is thread-safe, and fails by throwing Error.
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

/// For reading.
Place place_of(const void* address);
/// Between any two of the host and devices. It waits until that is done.
void copy_bytes(const void* source, void* target, std::size_t bytes);
/// The same from a run's output. A target that is a whole allocation takes the buffer itself, unless that `may_change`.
void give_output(const Place& output, bool may_change, void* target, std::size_t bytes);

OrtAllocator* make_allocator(const OrtMemoryInfo* info);
void release_allocator(OrtAllocator* allocator);
/// It lasts for good.
OrtDataTransferImpl* data_transfer();

}  // namespace kernlap::ort
