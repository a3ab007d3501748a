// Reads an array. Only kernlap::Error may come out.
#include "cli/model_runner/npy.hpp"
#include "input_file.hpp"
#include "kernlap/error.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  using namespace kernlap;
  const Tensor tensor = model::load_npy(fuzz::file_holding({reinterpret_cast<const char*>(data), size}));
  if (tensor.bytes().size() != tensor.type().bytes() || tensor.type().count() > size) std::abort();
  return 0;
} catch (const kernlap::Error&) {
  return 0;
}
