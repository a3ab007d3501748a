// The way in for ONNX Runtime. It finds only PCI GPUs by itself, so each OpenCL device gets an entry of our own.
#include <algorithm>
#include <numeric>
#include <span>
#include <sstream>

#include "ort/memory.hpp"
#include "ort/provider.hpp"

namespace kernlap::ort {
namespace {

constexpr const char* kPositionKey = "index";

class Factory : public OrtEpFactory {
 public:
  Factory() : OrtEpFactory{kApiVersion} {
    GetName = [](const OrtEpFactory*) noexcept { return kProviderName; };
    GetVendor = [](const OrtEpFactory*) noexcept { return "kernlap"; };
    GetVendorId = [](const OrtEpFactory*) noexcept { return kVendorId; };
    GetVersion = [](const OrtEpFactory*) noexcept { return KERNLAP_VERSION; };
    IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
    GetSupportedDevices = [](OrtEpFactory* self, const OrtHardwareDevice* const*, std::size_t, OrtEpDevice** entries,
                             std::size_t most, std::size_t* count) noexcept {
      return status_of([&] { *count = static_cast<Factory*>(self)->list({entries, most}); });
    };
    // Given several entries, as when the provider is chosen by name, it takes the first.
    CreateEp = [](OrtEpFactory*, const OrtHardwareDevice* const*, const OrtKeyValuePairs* const* metadata, std::size_t,
                  const OrtSessionOptions* options, const OrtLogger* logger, OrtEp** provider) noexcept {
      return status_of([&] {
        *provider =
            make_provider(std::stoul(Ort::ConstKeyValuePairs(metadata[0]).GetValue(kPositionKey)), options, logger);
      });
    };
    ReleaseEp = [](OrtEpFactory*, OrtEp* provider) noexcept { release_provider(provider); };
    CreateAllocator = [](OrtEpFactory*, const OrtMemoryInfo* info, const OrtKeyValuePairs*,
                         OrtAllocator** allocator) noexcept {
      return status_of([&] { *allocator = make_allocator(info); });
    };
    ReleaseAllocator = [](OrtEpFactory*, OrtAllocator* allocator) noexcept { release_allocator(allocator); };
    CreateDataTransfer = [](OrtEpFactory*, OrtDataTransferImpl** transfer) noexcept {
      return status_of([&] { *transfer = data_transfer(); });
    };
    CreateSyncStreamForDevice = [](OrtEpFactory*, const OrtMemoryDevice*, const OrtKeyValuePairs*,
                                   OrtSyncStreamImpl** stream) noexcept {
      return status_of([&] { *stream = nullptr; });
    };
  }

 private:
  /// GPUs come first, so that the first entry is the default device.
  std::size_t list(std::span<OrtEpDevice*> entries) {
    const std::vector<DeviceInfo> devices = list_devices();
    if (devices.empty()) throw Error("there is no OpenCL device. Install a driver, and check it with `kernlap doctor`");
    std::vector<std::uint32_t> order(devices.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_partition(order, [&](std::size_t position) { return devices[position].is_gpu; });
    order.resize(std::min(order.size(), entries.size()));
    std::ranges::transform(order, entries.begin(),
                           [&](std::uint32_t position) { return entry_for(devices[position], position); });
    return order.size();
  }

  OrtEpDevice* entry_for(const DeviceInfo& device, std::uint32_t position) {
    const OrtEpApi& api = Ort::GetEpApi();
    const Ort::KeyValuePairs metadata(
        {{"name", device.name}, {"platform", device.platform}, {kPositionKey, std::to_string(position)}});
    OrtHardwareDevice* hardware = nullptr;
    Ort::ThrowOnError(api.CreateHardwareDevice(device.is_gpu ? OrtHardwareDeviceType_GPU : OrtHardwareDeviceType_CPU,
                                               kVendorId, position, device.platform.c_str(), metadata, &hardware));
    OrtEpDevice* entry = nullptr;
    Ort::ThrowOnError(api.CreateEpDevice(this, hardware, metadata, nullptr, &entry));
    // The host cannot read a buffer's addresses, so even a CPU's memory counts as a GPU's.
    Ort::MemoryInfo memory("Kernlap", OrtMemoryInfoDeviceType_GPU, kVendorId, position, OrtDeviceMemoryType_DEFAULT, 0,
                           OrtDeviceAllocator);
    Ort::ThrowOnError(api.EpDevice_AddAllocatorInfo(entry, memory.release()));
    return entry;
  }
};

}  // namespace
}  // namespace kernlap::ort

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

[[gnu::visibility("default")]] OrtStatus* CreateEpFactories(const char* /*name*/, const OrtApiBase* base,
                                                            const OrtLogger* /*logger*/, OrtEpFactory** factories,
                                                            std::size_t /*most*/, std::size_t* count) {
  const OrtApi* api = base->GetApi(kernlap::ort::kApiVersion);
  if (api == nullptr) return base->GetApi(1)->CreateStatus(ORT_FAIL, "kernlap needs ONNX Runtime 1.24 or later");
  Ort::InitApi(api);
  auto& [major, minor, patch] = kernlap::ort::runtime_version;
  char dot = 0;
  std::istringstream(base->GetVersionString()) >> major >> dot >> minor >> dot >> patch;
  // It and its entries last for good, because sessions and tensors may outlive the registration.
  return kernlap::ort::status_of([&] {
    factories[0] = new kernlap::ort::Factory();
    *count = 1;
  });
}

[[gnu::visibility("default")]] OrtStatus* ReleaseEpFactory(OrtEpFactory* /*factory*/) { return nullptr; }
}
// NOLINTEND(readability-identifier-naming)
