// NumPy's files. Failures throw Error, naming the file.
#pragma once

#include <filesystem>

#include "kernlap/tensor.hpp"

namespace kernlap::model {

/// Floats of any width become float32; integers and booleans become int64.
Tensor load_npy(const std::filesystem::path& file);
void save_npy(const std::filesystem::path& file, const Tensor& tensor);

}  // namespace kernlap::model
