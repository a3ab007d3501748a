#include "kernlap/decoder.hpp"

#include <numeric>

#include "engine/graph/layer.hpp"
#include "engine/kernels/shapes.hpp"
#include "kernlap/scope.hpp"

namespace kernlap {
namespace {

using ops::require;

constexpr std::string_view kPast = "past_key_values.";
constexpr const char* kLastLogits = "(last logits)";
constexpr const char* kGreedyToken = "(greedy token)";

std::string present_of(const std::string& past) { return "present." + past.substr(kPast.size()); }

/// Takes out of the graph the caches that only one GroupQueryAttention touches. The network then keeps those.
void keep_caches_in_place(Graph& graph, std::int64_t capacity) {
  std::map<std::string, int> readers;
  for (const Node& node : graph.nodes) {
    for (const std::string& input : node.inputs) ++readers[input];
  }
  for (Node& node : graph.nodes) {
    if (node.type != "com.microsoft.GroupQueryAttention" || node.inputs.size() < 5 || node.outputs.size() < 3) continue;
    const auto is_its_own = [&](std::size_t part) {
      const std::string& past = node.inputs[3 + part];
      return past.starts_with(kPast) && readers[past] == 1 && node.outputs[1 + part] == present_of(past) &&
             readers[present_of(past)] == 0;
    };
    if (!is_its_own(0) || !is_its_own(1)) continue;
    for (std::string& past : std::span(node.inputs).subspan(3, 2)) {
      std::erase_if(graph.inputs, [&](const Graph::Input& input) { return input.name == past; });
      past.clear();
    }
    node.attributes[graph::kCapacityAttribute] = capacity;
  }
}

/// Its first dimension is the batch, and the next that is open is the length.
Tensor empty_cache(const Graph::Input& input, const CompileOptions& options) {
  Shape shape;
  for (const auto& [size, symbol] : input.dimensions.value_or(std::vector<Dimension>())) {
    const auto given = options.shapes.find(symbol);
    const bool is_length = !size && !shape.empty() && std::ranges::count(shape, 0) == 0;
    require(size || shape.empty() || is_length || (given != options.shapes.end() && given->second.size() == 1),
            "a size of the cache '{}' is open. Choose it, with --shape {}=N or CompileOptions::shapes", input.name,
            symbol);
    shape.push_back(size ? *size : shape.empty() ? 1 : is_length ? 0 : given->second.front());
  }
  require(std::ranges::count(shape, 0) > 0, "the cache '{}' has no open dimension to grow along", input.name);
  return Tensor::of_bytes({input.data, shape}, {});
}

}  // namespace

struct Decoder::State {
  /// All the inputs but the caches.
  std::map<std::string, Tensor> inputs_for(std::span<const std::int64_t> added) const {
    Shape ids = has_cache ? Shape() : tokens;
    ids.insert(ids.end(), added.begin(), added.end());
    const std::size_t total = tokens.size() + added.size();
    Shape positions(ids.size());
    std::iota(positions.begin(), positions.end(), total - ids.size());
    // With a mask as long as the cache, every token has the same shapes.
    Shape mask(total, 1);
    if (has_cache && empty_caches.empty()) mask.resize(capacity);
    const std::map<std::string, Shape> known{{"input_ids", ids}, {"attention_mask", mask}, {"position_ids", positions}};

    std::map<std::string, Tensor> inputs;
    for (const auto& [name, data] : input_types) {
      const Tensor wide = known.contains(name) ? Tensor::of_integers({1, std::ssize(known.at(name))}, known.at(name))
                                               : Tensor::of_integers({1}, {tokens.empty() ? 0 : 1});
      const Tensor& own = inputs[name] = wide.converted(data);
      require(std::ranges::equal(own.converted(DataType::int64).integers(), wide.integers()),
              "the input '{}' is {}, which cannot hold its values", name, graph::name_of(data));
    }
    return inputs;
  }

  std::int64_t capacity;
  Queue queue;
  bool has_cache = false;
  std::map<std::string, DataType> input_types = {};
  std::map<std::string, Tensor> empty_caches = {};  ///< Those that go from run to run as outputs and inputs.
  std::optional<Network> network = {};
  std::optional<Run> last = {};
  Shape tokens = {};
};

Decoder::Decoder(Graph graph, const Device& device, std::int64_t capacity, CompileOptions options,
                 const Registry& registry)
    : state_(std::make_unique<State>(State{capacity, Queue(device)})) {
  require(capacity > 0 && capacity <= graph::kMaxElements, "a capacity of {} tokens is out of range", capacity);
  require(std::ranges::count(graph.inputs, "input_ids", &Graph::Input::name) > 0 &&
              std::ranges::count(graph.outputs, "logits") > 0,
          "to decode, a model needs the input 'input_ids' and the output 'logits'");
  state_->has_cache =
      std::ranges::any_of(graph.inputs, [](const Graph::Input& input) { return input.name.starts_with(kPast); });
  keep_caches_in_place(graph, capacity);
  const std::string last = graph.add(
      "Gather", kLastLogits, {"logits", graph.data("(last position)", Tensor::of_integers({}, {-1}))}, {{"axis", 1}});
  graph.outputs = {graph.add("ArgMax", kGreedyToken, {last}, {{"axis", -1}}), last};
  for (const Graph::Input& input : graph.inputs) {
    if (input.name.starts_with(kPast)) {
      state_->empty_caches[input.name] = empty_cache(input, options);
      graph.outputs.push_back(present_of(input.name));
      continue;
    }
    require(
        std::set<std::string>{"input_ids", "attention_mask", "position_ids", "use_cache_branch"}.contains(input.name),
        "decoding cannot give the input '{}' a value. It is for models that have only a decoder", input.name);
    require(
        input.name != "input_ids" || !input.dimensions || input.dimensions->empty() || !input.dimensions->back().size,
        "the input 'input_ids' has a fixed length. To decode, export the model with that dimension open");
    state_->input_types[input.name] = input.data;
  }
  options.shapes.clear();
  options.values = state_->inputs_for(Shape{0});
  options.values.insert(state_->empty_caches.begin(), state_->empty_caches.end());
  state_->network.emplace(graph, device, options, registry, Types::stored);
}

Decoder::Decoder(Decoder&&) noexcept = default;
Decoder& Decoder::operator=(Decoder&&) noexcept = default;
Decoder::~Decoder() = default;

std::int64_t Decoder::feed(std::span<const std::int64_t> tokens) {
  State& state = *state_;
  require(!tokens.empty(), "there are no tokens to add");
  require(length() + std::ssize(tokens) <= state.capacity, "{} tokens are over the capacity of {}",
          length() + std::ssize(tokens), state.capacity);
  for (const auto& [name, value] : state.inputs_for(tokens)) state.network->bind(name, value);
  for (const auto& [name, empty] : state.empty_caches) {
    const Run::Output* present = state.last ? &state.last->output(present_of(name)) : nullptr;
    present != nullptr ? state.network->bind(name, present->buffer, present->type) : state.network->bind(name, empty);
  }
  const Run run = state.network->run();
  const Run::Output& greedy = run.output(kGreedyToken);
  require(greedy.type.count() == 1, "the output 'logits' must be batch x length x vocabulary");
  std::int64_t token = 0;
  run.done().wait();
  {
    const Scope scope(kGreedyToken);
    state.queue.read(greedy.buffer, std::as_writable_bytes(std::span(&token, 1))).wait();
  }
  state.last = run;
  state.tokens.insert(state.tokens.end(), tokens.begin(), tokens.end());
  return token;
}

Tensor Decoder::logits() const {
  if (!state_->last) throw Error("there are no logits until tokens have been fed");
  const Tensor scores = state_->last->read(kLastLogits).converted(DataType::float32);
  return scores.reshaped({scores.shape().back()});
}

std::int64_t Decoder::length() const { return std::ssize(state_->tokens); }

void Decoder::reset() {
  state_->tokens.clear();
  state_->last.reset();
}

const Network& Decoder::network() const { return *state_->network; }

}  // namespace kernlap
