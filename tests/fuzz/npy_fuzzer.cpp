// Reads an array, or an archive of them. Only kernlap::Error may come out.
#include "cli/model_runner/npy.hpp"
#include "input_file.hpp"
#include "kernlap/error.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  using namespace kernlap;
  const auto file = fuzz::file_holding({reinterpret_cast<const char*>(data), size});
  if (model::is_npz(file)) {
    for (const auto& [name, array] : model::load_npz(file)) {
      if (array.bytes().size() != array.type().bytes()) std::abort();
    }
    return 0;
  }
  const Tensor tensor = model::load_npy(file);
  if (tensor.bytes().size() != tensor.type().bytes() || tensor.type().count() > size) std::abort();
  return 0;
} catch (const kernlap::Error&) {
  return 0;
}
