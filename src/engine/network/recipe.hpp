// What a network does in a run, before queues and buffers are chosen.
#pragma once

#include <unordered_map>

#include "engine/graph/resolve.hpp"
#include "engine/graph/schedule.hpp"
#include "kernlap/registry.hpp"

namespace kernlap::network {

struct Recipe {
  /// What a Step::Memory stands for.
  struct Place {
    enum class Kind : std::uint8_t { input, constant, tensor };
    Kind kind;
    std::size_t index;  ///< Into the network's inputs, `constants`, or the tensors of `flow`.
  };
  struct Launch {
    std::size_t program;
    std::string kernel;
    Range range;
    Step::Arguments arguments;
  };
  struct Call {
    std::vector<Step::Memory> memory;
    Step::Action action;
  };
  struct Work {
    std::string name;
    std::vector<std::variant<Launch, Call>> commands = {};
  };
  struct Source {
    std::string text;
    std::string first_user;
    Program program = {};
  };
  struct Output {
    Step::Memory memory;
    std::vector<std::size_t> after;  ///< The step that writes it, or those whose events it forwards.
  };

  std::vector<Work> steps;
  graph::Dataflow flow;
  std::vector<Place> places;
  std::vector<Buffer> constants;
  std::size_t constant_bytes = 0;
  std::vector<Source> programs;
  std::vector<Output> outputs;
};

/// Writes down what implementations ask for, layer by layer, and uploads their constants.
class RecipeWriter final : private Step {
 public:
  RecipeWriter(Device device, KernelForm form, graph::MemoryLimits limits, const std::vector<Value>& inputs);

  using Chooser = std::function<std::size_t(const std::vector<Candidate>&)>;

  void add_view(const Layer& layer);
  const Recipe::Work& add_step(const Layer& layer, const std::function<void(Step&)>& prepare, Chooser chooser);
  Recipe finish(const graph::Resolved& graph) &&;

 private:
  const Layer& layer() const override { return *layer_; }
  const Device& device() const override { return device_; }
  KernelForm form() const override { return form_; }
  Memory read(const Value& value) override;
  Memory write(const Value& value) override;
  Memory scratch(std::size_t bytes) override;
  void launch(std::string source, std::string kernel, Range range, Arguments arguments) override;
  void execute(std::vector<Memory> memory, Action action) override;
  void choose(const std::vector<Candidate>& candidates) override;

  Memory place(Recipe::Place::Kind kind, std::size_t index);
  Memory upload(const Value& value);
  void check_size(std::size_t bytes) const;
  void check_memory(Memory memory) const;
  void collect_writers(const std::string& name, const graph::Resolved& graph, std::vector<std::size_t>& steps) const;

  const Device device_;
  const KernelForm form_;
  const graph::MemoryLimits limits_;
  const Layer* layer_ = nullptr;
  Chooser chooser_;
  Recipe recipe_;
  std::unordered_map<std::string, Memory> named_;
  std::map<std::pair<std::string, const void*>, Memory> uploaded_;
  std::unordered_map<std::string, std::size_t> program_of_;
  std::vector<std::size_t> writer_of_;  ///< For each tensor.
};

/// Throws Error if a network that needs `bytes` does not fit.
void check_fits(std::size_t bytes, graph::MemoryLimits limits);

}  // namespace kernlap::network
