// Prometheus's text format. docs/services.md lists the series.
#pragma once

#include <ostream>

#include "analyse/account/account.hpp"
#include "analyse/account/survey.hpp"

namespace kernlap::exporter {

class Metrics : public analysis::Fold {
 public:
  /// These are labels of every series, so that several files can stand side by side.
  explicit Metrics(std::string_view trace_name, std::optional<std::uint64_t> rank = {});

  std::function<void()> prepare(const analysis::Run& run) override;

  /// What holds at the moment of writing.
  struct State {
    const timeline::Outline& outline;
    bool is_paused = false;
    std::optional<std::size_t> snapshots = {};
  };
  void write(std::ostream& out, const State& state) const;

 private:
  struct Histogram {
    static constexpr std::size_t kBuckets = 15;
    std::array<std::int64_t, kBuckets + 1> counts{};
    double total = 0;

    void add(Nanoseconds duration);
  };
  struct Commands {
    std::int64_t count = 0;
    std::int64_t failed = 0;
    std::int64_t bytes = 0;
    Histogram times;
  };
  struct Layer {
    std::int64_t commands = 0;
    double time = 0;
  };

  void add_commands(const analysis::ProcessRun& part);
  void write_histogram(std::ostream& out, std::string_view name, const std::string& labels,
                       const Histogram& histogram) const;
  void write_sample(std::ostream& out, std::string_view name, const std::string& labels, double value) const;

  std::string common_labels_;
  std::map<std::string, Commands> commands_;  ///< These are by the text of their labels.
  std::map<std::string, Layer> layers_;
  std::optional<std::array<double, analysis::kCauseCount>> causes_;
  Histogram iterations_;
};

}  // namespace kernlap::exporter
