// Runs many ONNX models in one process, for runner.py.
//
// Each line of standard input is a request: "FORM QUEUES CANDIDATE FOLDER". FORM is gpu or cpu. A Conv or Gemm that has
// a choice of kernels takes the one numbered CANDIDATE. The folder has m.onnx and a NAME.npy for each input, and gets
// output_0.npy and so on. The answer is one line, with the names of the last such choice's candidates between tabs.
// Any error ends the process. With --tiles, it only prints the name of each GPU tile.
#include <iostream>

#include "cli/model_runner/npy.hpp"
#include "engine/kernels/gpu_tiles.hpp"
#include "engine/ops/built_in.hpp"
#include "kernlap/network.hpp"

namespace kernlap {
namespace {

struct Choice {
  std::size_t wanted = 0;
  std::string offered;
};

/// Takes the tuner's place, so that a candidate which cannot be built or run is an error.
class ChoosingStep final : public ops::KernelStep {
 public:
  ChoosingStep(Step& step, Choice& choice) : step_(KernelStep::of(step)), choice_(choice) {}

  void choose(const std::vector<Candidate>& candidates) override {
    choice_.offered.clear();
    for (const Candidate& candidate : candidates) choice_.offered += candidate.name + '\t';
    step_.choose({candidates.at(choice_.wanted)});
  }

  const Layer& layer() const override { return step_.layer(); }
  const Device& device() const override { return step_.device(); }
  KernelForm form() const override { return step_.form(); }
  Memory read(const Value& value) override { return step_.read(value); }
  Memory write(const Value& value) override { return step_.write(value); }
  Memory scratch(std::size_t bytes) override { return step_.scratch(bytes); }
  void launch(std::string source, std::string kernel, Range range, Arguments arguments) override {
    step_.launch(std::move(source), std::move(kernel), std::move(range), std::move(arguments));
  }
  void execute(std::vector<Memory> memory, Action action) override {
    step_.execute(std::move(memory), std::move(action));
  }
  ops::Variation variation() const override { return step_.variation(); }
  Shape as_first_planned(std::string_view purpose, Shape sizes) override {
    return step_.as_first_planned(purpose, std::move(sizes));
  }
  void build_ahead(const std::function<void(Step&)>& prepare) override { step_.build_ahead(prepare); }
  Memory derived(std::string how, const std::vector<Tensor>& sources, const std::function<Tensor()>& make) override {
    return step_.derived(std::move(how), sources, make);
  }
  ops::MatrixUnits matrix_units(ops::UnitWork work) override { return step_.matrix_units(work); }
  Memory counters(std::size_t count) override { return step_.counters(count); }
  std::pair<Memory, Memory> fault_record() override { return step_.fault_record(); }
  std::int32_t fault_code(const Layer& layer, std::string_view message) override {
    return step_.fault_code(layer, message);
  }

 private:
  KernelStep& step_;
  Choice& choice_;
};

Registry registry_with(Choice& choice) {
  Registry registry = Registry::built_in();
  for (const char* type : {"Conv", "Gemm"}) {
    Implementation kernels = ops::definition_of(ops::definitions(), type).kernels;
    kernels.prepare = [&choice, prepare = kernels.prepare](Step& step) {
      ChoosingStep choosing(step, choice);
      prepare(choosing);
    };
    registry.prefer({type}, kernels);
  }
  return registry;
}

void run_folder(const std::filesystem::path& folder, const Device& device, CompileOptions options,
                const Registry& registry) {
  const Graph graph = load_onnx(folder / "m.onnx", Types::stored);
  for (const Graph::Input& input : graph.inputs)
    options.values.emplace(input.name, model::load_npy(folder / (input.name + ".npy")));
  const Run run = Network(graph, device, options, registry, Types::stored).run();
  for (std::size_t index = 0; const Run::Output& output : run.outputs())
    model::save_npy(folder / ("output_" + std::to_string(index++) + ".npy"), run.read(output.name));
  run.done().wait();
}

void serve() {
  const Device device = Device::select();
  Choice choice;
  const Registry registry = registry_with(choice);
  CompileOptions options;
  std::string form;
  std::string folder;
  while (std::getline(std::cin >> form >> options.queues >> choice.wanted >> std::ws, folder)) {
    options.form = form == "gpu" ? KernelForm::gpu : KernelForm::cpu;
    run_folder(folder, device, options, registry);
    std::cout << std::exchange(choice.offered, "") << std::endl;
  }
}

}  // namespace
}  // namespace kernlap

int main(int argc, char** argv) try {
  if (argc > 1 && std::string_view(argv[1]) == "--tiles") {
    for (const kernlap::ops::Tiles& tiles : kernlap::ops::all_tiles()) std::cout << tiles.text() << '\n';
  } else {
    kernlap::serve();
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
