#include "replay/job/job.hpp"

#include <nlohmann/json.hpp>

namespace kernlap {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelNeeds, local_bytes, private_bytes, largest_group, group_multiple, spill_bytes,
                                   registers)

namespace replay {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Variant, source, options, global_size, local_size, insists_on_local)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, task, trace, capture, device, tolerance, time_limit, variants, first)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Mismatch, argument, argument_name, type, index, captured, replayed, count, elements,
                                   largest_error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Comparison, is_exact, largest_relative_error, has_guessed_type, mismatch)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceFacts, name, platform, is_gpu, compute_units, largest_group, largest_lengths,
                                   compute_capability)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LineCounts, file, line, executions, instructions, item_instructions, splits,
                                   requests, sectors, least_sectors, far_sectors, private_accesses, float64,
                                   costly_calls, costly_function)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fault, what, file, line, other_line, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Result, failure, error, log, device, needs, local_size, requires_local_size,
                                   comparison, between_repeats, times, rival_times, amd_target, amd_wave,
                                   peak_operations, peak_bytes, lines, operations, bytes, items_simulated, faults)

namespace {

std::string line_of(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

}  // namespace

std::string to_text(const Job& job) { return line_of(job); }

std::string to_text(const Result& result) { return line_of(result); }

Job parse_job(std::string_view text) { return nlohmann::json::parse(text); }

Result parse_result(std::string_view text) { return nlohmann::json::parse(text); }

void take_executions(std::vector<LineCounts>& lines, const std::vector<LineCounts>& unoptimised) {
  std::map<std::pair<std::string, std::uint64_t>, double> executions;
  for (const LineCounts& line : unoptimised) executions[{line.file, line.line}] = line.executions;
  for (LineCounts& line : lines) {
    if (const auto found = executions.find({line.file, line.line}); found != executions.end())
      line.executions = found->second;
  }
}

double product_of(const Sizes& sizes) {
  double product = 1;
  for (const std::size_t size : sizes) product *= static_cast<double>(size);
  return product;
}

}  // namespace replay
}  // namespace kernlap
