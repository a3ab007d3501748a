// What both kinds of run measure, and how that gets from the first pass into the second one's trace.
#pragma once

#include "base/clock.hpp"
#include "cli/model_runner/arguments.hpp"

namespace kernlap::model {

using Facts = std::map<std::string, std::string>;

/// A model that is ready to be compiled, in one of the two passes.
struct Pass {
  const Arguments& arguments;
  bool is_traced;
  Facts facts;  ///< What the first pass measured, if this is the second.
  Graph graph = {};
  CompileOptions options = {};
  std::optional<Graph> exact = {};  ///< In the first pass of --precision float16: the graph in float32.
};

/// One after another. With `runs` 0, as many as take two seconds, within limits.
std::vector<Nanoseconds> time_runs(const std::function<void()>& run, std::size_t runs, std::string_view stage);

/// The latency that `times` give, with all else that the report needs of the first pass.
Facts measured_facts(const std::vector<Nanoseconds>& times, const Network& network, const Device& device,
                     const std::string& warnings);

/// For --precision float16, from the outputs with and without it.
Facts deviation_facts(const std::vector<Tensor>& outputs, const std::vector<Tensor>& exact);

/// Adds the model's label, inside the calling thread's scope.
void note_facts(const Facts& facts, const Arguments& arguments, const Device& device);

}  // namespace kernlap::model
