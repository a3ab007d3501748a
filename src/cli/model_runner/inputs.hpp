#pragma once

#include <random>

#include "cli/model_runner/arguments.hpp"
#include "engine/onnx/load.hpp"

namespace kernlap::model {

/// Reads --shape and the files of --input into `options`. An optional input that is given becomes one of the graph's
/// inputs. Throws Error for what is malformed, and for a value that its input's type cannot hold.
void read_inputs(const Arguments& arguments, onnx::Model& model, CompileOptions& options);

/// Floats are standard normal. Integers are 0 or 1, which suits most indices and masks.
Tensor random_tensor(const TensorType& type, std::mt19937& random);

}  // namespace kernlap::model
