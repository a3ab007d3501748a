// Imports a model, and compiles and runs it on the fake driver, which OCL_ICD_VENDORS must name. Only kernlap::Error
// may come out.
#include "input_file.hpp"
#include "kernlap/network.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace kernlap;
  static const Device device = Device::select("Fake");
  try {
    const Graph graph = load_onnx(fuzz::file_holding({reinterpret_cast<const char*>(data), size}),
                                  size % 4 < 2 ? Types::stored : Types::widened);
    Network network(graph, device, {.queues = 2, .form = size % 2 == 0 ? KernelForm::gpu : KernelForm::cpu});
    for (const Value& input : network.inputs())
      network.bind(input.name, Tensor::of_bytes(input.type, std::vector<std::byte>(input.type.bytes())));
    network.run().done().wait();
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
