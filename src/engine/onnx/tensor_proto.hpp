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

/// Where a file's external data may be.
struct Home {
  explicit Home(const std::filesystem::path& file);

  std::filesystem::path folder;
  /// Where the file really is. In the cache of huggingface_hub, it and its weights are both links into one such folder.
  std::filesystem::path store;
};

/// Reads a TensorProto.
NamedTensor read_tensor(Reader message, const Home& home);

/// Throws Error if `contents` are a Git LFS pointer rather than the file itself.
void refuse_lfs_pointer(std::string_view contents, const std::string& subject);

}  // namespace kernlap::onnx
