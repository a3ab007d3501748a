#include "cli/model_runner/decode.hpp"

#include <numeric>

#include "cli/model_runner/inputs.hpp"
#include "engine/kernels/shapes.hpp"
#include "kernlap/decoder.hpp"
#include "kernlap/scope.hpp"
#include "trace/facts.hpp"

namespace kernlap::model {
namespace {

using ops::require;

/// Before the keys of the prompt's facts, between the passes.
constexpr std::string_view kOfPrompt = "prompt.";

Shape prompt_of(const Pass& pass, std::string& warnings) {
  constexpr std::int64_t kDefaultLength = 16;
  const CompileOptions& options = pass.options;
  for (const auto& [name, value] : options.values) {
    const Shape numbers = graph::elements<std::int64_t>(value);
    const bool is_implied = numbers.empty() || (name == "attention_mask" && std::ranges::count(numbers, 0) == 0) ||
                            (name == "position_ids" && numbers == ops::first_axes(numbers.size()));
    require(name == "input_ids" || is_implied, "--decode sets the input '{}' itself. Give only 'input_ids'", name);
  }
  const auto input = std::ranges::find(pass.graph.inputs, "input_ids", &Graph::Input::name);
  const bool has_symbol = input != pass.graph.inputs.end() && input->dimensions && !input->dimensions->empty();
  std::optional<Shape> shape;
  for (const std::string& name : {has_symbol ? input->dimensions->back().symbol : "", std::string("input_ids")}) {
    if (options.shapes.contains(name)) shape = options.shapes.at(name);
  }
  const bool is_given = options.values.contains("input_ids");
  if (!is_given && !shape)
    warnings += fmt::format("No 'input_ids' were given, so the prompt is {} random tokens.\n", kDefaultLength);
  std::mt19937 random;
  const Tensor prompt = is_given ? options.values.at("input_ids")
                                 : random_tensor({DataType::int64, shape.value_or(Shape{kDefaultLength})}, random);
  require(!prompt.shape().empty() && prompt.shape().back() > 0 && ops::product(prompt.shape()) == prompt.shape().back(),
          "--decode takes one prompt of at least one token, and 'input_ids' is {}", ops::text_of(prompt.shape()));
  return graph::elements<std::int64_t>(prompt);
}

}  // namespace

Facts decode(Pass& pass, const Device& device) {
  namespace fact = trace::fact;
  std::string warnings;
  const Shape prompt = prompt_of(pass, warnings);
  const std::size_t count = std::stoul(pass.arguments.one("decode"));
  const std::int64_t capacity = std::ssize(prompt) + static_cast<std::int64_t>(count);
  Decoder decoder(std::move(pass.graph), device, capacity, pass.options);
  Shape tokens;
  const auto feed_prompt = [&] {
    decoder.reset();
    tokens = {decoder.feed(prompt)};
  };
  const auto feed_token = [&] { tokens.push_back(decoder.feed(Shape{tokens.back()})); };

  if (pass.is_traced) {
    Facts of_prompt;
    std::erase_if(pass.facts, [&](const auto& entry) {
      return entry.first.starts_with(kOfPrompt) &&
             of_prompt.emplace(entry.first.substr(kOfPrompt.size()), entry.second).second;
    });
    {
      const Scope scope(fact::kPromptLabel);
      time_runs(feed_prompt, std::stoul(of_prompt.at(fact::kInferences)), "Profiling the prompt");
      note_facts(of_prompt, pass.arguments, device);
    }
    time_runs(feed_token, count, "Profiling the tokens");
    note_facts(pass.facts, pass.arguments, device);
    return {};
  }

  feed_prompt();
  feed_token();
  Facts of_prompt =
      measured_facts(time_runs(feed_prompt, std::stoul(pass.arguments.one("runs")), "Measuring the prompt"),
                     decoder.network(), device, "");
  of_prompt[fact::kPromptLength] = std::to_string(prompt.size());
  of_prompt.erase(fact::kWarnings);
  const std::vector<Nanoseconds> times = time_runs(feed_token, count, "Measuring the tokens");
  Facts facts = measured_facts(times, decoder.network(), device, warnings);
  facts[fact::kTokens] = fmt::format("{}", fmt::join(std::span(tokens).first(count), " "));
  facts[fact::kDecodeTime] = std::to_string(std::reduce(times.begin(), times.end()));
  for (const auto& [key, value] : of_prompt) facts[std::string(kOfPrompt) + key] = value;
  if (!pass.exact) return facts;
  Decoder exact(std::move(*pass.exact), device, capacity, pass.options);
  exact.feed(prompt);
  feed_prompt();
  facts.merge(deviation_facts({decoder.logits()}, {exact.logits()}));
  return facts;
}

}  // namespace kernlap::model
