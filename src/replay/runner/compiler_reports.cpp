#include "replay/runner/compiler_reports.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cstring>
#include <nlohmann/json.hpp>

namespace kernlap::replay {
namespace {

/// The number that stands before the first `words` in `text`, or 0.
std::uint64_t number_before(std::string_view text, std::string_view words) {
  const std::size_t end = text.find(words);
  if (end == std::string_view::npos) return 0;
  text = text.substr(0, end);
  std::uint64_t number = 0;
  std::from_chars(text.data() + (text.find_last_not_of("0123456789") + 1), text.data() + text.size(), number);
  return number;
}

}  // namespace

void read_ptxas_log(std::string_view log, std::string_view kernel, KernelNeeds& needs) {
  const std::size_t start = log.find(fmt::format("Compiling entry function '{}'", kernel));
  if (start == std::string_view::npos) return;
  log = log.substr(start, log.find("Compiling entry function", start + 1) - start);
  needs.registers = number_before(log, " registers");
  needs.spill_bytes = number_before(log, " bytes spill stores");
}

void read_amd_metadata(std::string_view binary, std::string_view kernel, Result& result) {
  // An ELF note: the size of its contents, its type of 32, its owner's name, and then the contents, in MessagePack.
  constexpr std::string_view kTypeAndOwner("\x20\0\0\0AMDGPU\0\0", 12);
  std::uint32_t size = 0;
  const std::size_t place = binary.find(kTypeAndOwner, sizeof size);
  if (place == std::string_view::npos) return;
  std::memcpy(&size, &binary[place - sizeof size], sizeof size);
  const auto note = nlohmann::json::from_msgpack(binary.substr(place + kTypeAndOwner.size(), size), false, false);
  if (!note.is_object()) return;
  for (const nlohmann::json& entry : note.value("amdhsa.kernels", nlohmann::json::array())) {
    if (entry.value(".name", "") != kernel) continue;
    const auto number = [&](const char* key) { return entry.value(key, std::uint64_t{0}); };
    result.needs.registers = number(".vgpr_count");
    result.needs.spill_bytes = 4 * number(".vgpr_spill_count");
    result.needs.private_bytes = number(".private_segment_fixed_size");
    result.needs.local_bytes = std::max(result.needs.local_bytes, number(".group_segment_fixed_size"));
    result.amd_wave = number(".wavefront_size");
    const std::string target = note.value("amdhsa.target", "");
    const std::string chip = target.substr(std::min(target.find("gfx"), target.size()));
    result.amd_target = chip.substr(0, chip.find(':'));
  }
}

}  // namespace kernlap::replay
