#pragma once

#include <filesystem>
#include <optional>

#include "engine/onnx/fields.hpp"
#include "kernlap/tensor.hpp"

namespace kernlap::onnx {

struct NamedTensor {
  std::string name;
  std::string_view element_type;
  std::optional<Tensor> value;  ///< Empty if that type is not supported.
};

/// Reads a TensorProto. External data must be inside `folder`.
NamedTensor read_tensor(Reader message, const std::filesystem::path& folder);

/// Throws Error if `contents` are a Git LFS pointer rather than the file itself.
void refuse_lfs_pointer(std::string_view contents, const std::string& subject);

}  // namespace kernlap::onnx
