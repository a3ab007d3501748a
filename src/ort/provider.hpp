// What one of ONNX Runtime's sessions has of kernlap.
#pragma once

#include "ort/api.hpp"

namespace kernlap::ort {

/// `device` is a position in list_devices(). The session's options may choose another. Throws Error for bad ones.
OrtEp* make_provider(std::size_t device, const OrtSessionOptions* options, const OrtLogger* logger);
void release_provider(OrtEp* provider);

}  // namespace kernlap::ort
