// For tests: traces such as `kernlap model` writes.
#pragma once

#include "analyse/account/scripted_run.hpp"
#include "analyse/report/model_report.hpp"

namespace kernlap::analysis {

class ScriptedModel {
 public:
  using Facts = std::map<std::string, std::string>;

  /// Gives a label its facts, and leaves no span.
  void node(const std::string& name, Facts facts) {
    run.in_scope(name, [] {});
    run.process.labels[run.process.spans.back().label].facts.merge(facts);
    run.process.spans.pop_back();
  }

  /// A kernel's layer, which also runs once unless `time` is 0.
  void layer(const std::string& name, const std::string& type, Nanoseconds time, Facts facts = {}) {
    facts.insert({{"type", type}, {"status", "executed"}, {"engine", "opencl"}, {"inputs", "8"}, {"outputs", "8"}});
    node(name, std::move(facts));
    if (time > 0) run.in_scope(name, [&] { run.launch("kernel", time); });
  }

  void describe(int inferences, Facts facts = {}) {
    facts.insert({{"inferences", std::to_string(inferences)},
                  {"file", "m.onnx"},
                  {"device", "fake"},
                  {"queues", "1"},
                  {"device_bytes", "1000"},
                  {"latency_median_ns", "2000"},
                  {"latency_min_ns", "1000"},
                  {"latency_p99_ns", "3000"},
                  {"peak_operations_per_second", "1000000000"},
                  {"peak_bytes_per_second", "1000000000"}});
    node("(model)", std::move(facts));
  }

  ModelReport report() { return model_report(run.done()).value(); }

  ScriptedRun run;
};

/// A Loop that runs an If four times, and always takes the same branch.
inline ModelReport looping_model() {
  ScriptedModel model;
  model.node("loop", {{"type", "Loop"}, {"status", "executed"}, {"inputs", "8"}, {"outputs", "8"}});
  model.node("loop/inner",
             {{"type", "If"}, {"status", "executed"}, {"within", "loop"}, {"inputs", "8"}, {"outputs", "8"}});
  model.layer("last", "MatMul", 0);
  model.layer("loop/inner/step", "MatMul", 0, {{"within", "loop/inner"}, {"runs", "4"}, {"operations", "4000"}});
  model.layer("loop/inner/other", "Neg", 0, {{"within", "loop/inner"}});
  ScriptedRun& run = model.run;
  for (int inference = 0; inference < 2; ++inference) {
    for (int trip = 0; trip < 4; ++trip) {
      // The If's span encloses its branch's, although the two labels have one parent.
      const Nanoseconds begin = run.now;
      run.now += kUs;
      run.in_scope("loop/inner/step", [&] { run.launch("gemm", 10 * kUs); });
      run.in_scope("loop/inner", [] {});
      run.process.spans.back().begin = begin;
    }
    run.in_scope("loop", [&] { run.read(1, 2 * kUs); });
    model.layer("last", "MatMul", 5 * kUs);
  }
  model.describe(2);
  return model.report();
}

/// Three tokens after a prompt of eight.
inline ModelReport decoding_model() {
  ScriptedModel model;
  model.run.in_scope("(prompt)", [&] {
    model.layer("head", "MatMul", 80 * kUs);
    model.describe(1, {{"prompt_length", "8"}, {"latency_median_ns", "2500"}});
  });
  for (int token = 0; token < 3; ++token) model.layer("head", "MatMul", 10 * kUs);
  model.describe(3, {{"tokens", "7 0 49151"}, {"decode_ns", "2000000"}});
  return model.report();
}

}  // namespace kernlap::analysis
