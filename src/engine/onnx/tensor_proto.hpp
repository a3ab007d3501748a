#pragma once

#include <filesystem>
#include <optional>

#include "base/mapped_file.hpp"
#include "engine/onnx/fields.hpp"
#include "kernlap/tensor.hpp"

namespace kernlap::onnx {

struct NamedTensor {
  std::string name;
  std::string_view element_type;
  std::optional<Tensor> value;  ///< Empty if that type is not supported.
};

/// A file that is being read, and those with its external data.
class Home {
 public:
  /// With `shares`, large tensors stay in their mapped files where they are aligned there.
  Home(const std::filesystem::path& file, bool shares);

  std::string_view contents() const { return own_->text(); }

  /// Reads a TensorProto, or a SparseTensorProto.
  NamedTensor read_tensor(Reader message);
  NamedTensor read_sparse_tensor(Reader message);

 private:
  using File = std::shared_ptr<const MappedFile>;

  std::filesystem::path external_path(const std::string& location) const;
  Tensor from_external(const TensorType& type, std::map<std::string, std::string>& entries);
  Tensor from_raw(const TensorType& type, std::string_view raw, const File& file) const;

  const File own_;
  const bool shares_;
  const std::filesystem::path folder_;
  /// Where the file really is. In the cache of huggingface_hub, it and its weights are both links into one such folder.
  std::filesystem::path store_;
  std::map<std::filesystem::path, File> external_;
};

/// Throws Error if `contents` are a Git LFS pointer rather than the file itself.
void refuse_lfs_pointer(std::string_view contents, const std::string& subject);

}  // namespace kernlap::onnx
