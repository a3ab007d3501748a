// NumPy's files. Failures throw Error, naming the file.
#pragma once

#include <filesystem>
#include <map>

#include "kernlap/tensor.hpp"

namespace kernlap::model {

Tensor load_npy(const std::filesystem::path& file);
/// A type that NumPy lacks is widened.
void save_npy(const std::filesystem::path& file, const Tensor& tensor);

using Arrays = std::map<std::string, Tensor>;

/// Whether its contents are a zip archive's, whatever its name.
bool is_npz(const std::filesystem::path& file);
Arrays load_npz(const std::filesystem::path& file);
void save_npz(const std::filesystem::path& file, const Arrays& arrays);

}  // namespace kernlap::model
