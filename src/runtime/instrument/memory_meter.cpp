#include <algorithm>

#include <cmath>

#include "analyse/report/report.hpp"
#include "runtime/instrument/recording.hpp"

namespace kernlap {
namespace {

/// Covers what was allocated between start and stop. It follows the program's own calls, and touches no reference
/// count.
class MemoryMeter final : public RecordingInstrument {
 public:
  explicit MemoryMeter(std::string_view name) : RecordingInstrument(name, Recording::Subject::memory) {}

 private:
  std::vector<Measurement> measure() const override {
    const analysis::Report report = analysis::report(recorded(), analysis::Subject::memory);
    const auto number = [](const analysis::Cell& cell) { return analysis::number_in(cell).value_or(NAN); };
    const auto sum = [&](std::string_view key) {
      double total = 0;
      for (const auto& row : report.table.rows) total += number(row[report.table.column(key)]);
      return total;
    };
    const auto figure = [&](std::string_view key) {
      return number(
          std::ranges::find_if(report.figures, [&](const auto& entry) { return entry.column.key == key; })->value);
    };
    return {{"allocations", sum("count"), "objects"},
            {"allocated", sum("bytes"), "bytes"},
            {"peak", figure("peak_bytes"), "bytes"},
            {"leaked", figure("leaked_bytes"), "bytes"}};
  }
};

}  // namespace

std::unique_ptr<Instrument> make_memory_meter(std::string_view name) { return std::make_unique<MemoryMeter>(name); }

}  // namespace kernlap
