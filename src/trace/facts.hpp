// The keys and values of those label facts that kernlap itself writes and reads: see docs/trace-format.md.
#pragma once

namespace kernlap::trace::fact {

// Of a network's layer.
inline constexpr const char* kType = "type";
inline constexpr const char* kStatus = "status";
inline constexpr const char* kFusedInto = "fused_into";
inline constexpr const char* kUnits = "matrix_units";  ///< Those that it runs on, such as "wgmma_f16".
inline constexpr const char* kEngine = "engine";
inline constexpr const char* kInputs = "inputs";
inline constexpr const char* kOutputs = "outputs";
inline constexpr const char* kOperations = "operations";
inline constexpr const char* kBytes = "bytes";
inline constexpr const char* kModule = "module";  ///< A path with dots or slashes, if the name does not give it.
inline constexpr const char* kWithin = "within";  ///< The name of the layer in whose body it is.
inline constexpr const char* kRuns =
    "runs";  ///< In a body: how often in one inference. kOperations and kBytes cover all.

// Values of kStatus.
inline constexpr const char* kExecuted = "executed";
inline constexpr const char* kFused = "fused";
inline constexpr const char* kOptimisedOut = "optimised out";

// The label that `kernlap model` adds, and its facts.
inline constexpr const char* kModelLabel = "(model)";
inline constexpr const char* kFile = "file";
inline constexpr const char* kDevice = "device";
inline constexpr const char* kInferences = "inferences";
inline constexpr const char* kQueues = "queues";
inline constexpr const char* kDeviceBytes = "device_bytes";
inline constexpr const char* kLatencyMedian = "latency_median_ns";
inline constexpr const char* kLatencyMin = "latency_min_ns";
inline constexpr const char* kLatencyP99 = "latency_p99_ns";
inline constexpr const char* kPeakOperations = "peak_operations_per_second";
inline constexpr const char* kUnitPeakPrefix = "peak_operations_per_second_on_";  ///< And a value of kUnits.
inline constexpr const char* kPeakBytes = "peak_bytes_per_second";
inline constexpr const char* kWarnings = "warnings";    ///< One on each line.
inline constexpr const char* kPrecision = "precision";  ///< With --precision float16.
/// Then also the largest norm of an output's difference from float32's, over that one's norm. "nan" if they differ in
/// shape.
inline constexpr const char* kDeviation = "deviation";

// With --decode, an inference is one token. The prompt has layers and a kModelLabel of its own, inside kPromptLabel.
inline constexpr const char* kTokens = "tokens";         ///< Their ids, separated by spaces.
inline constexpr const char* kDecodeTime = "decode_ns";  ///< The wall time of all the tokens, unprofiled.
inline constexpr const char* kPromptLabel = "(prompt)";
inline constexpr const char* kPromptLength = "prompt_length";

}  // namespace kernlap::trace::fact
