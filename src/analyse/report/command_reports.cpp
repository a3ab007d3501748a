#include "analyse/report/command_reports.hpp"

#include <numeric>
#include <set>
#include <utility>

#include "analyse/account/compiling.hpp"
#include "analyse/report/rows.hpp"
#include "base/text.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Command;
using timeline::Index;
using timeline::kNone;
using timeline::Process;
using timeline::Work;

/// Gives each command that is wanted to its row's `add_command`.
template <class Row, bool (*IsWanted)(Work)>
class CommandReport : public RowReport<Row> {
 public:
  using RowReport<Row>::RowReport;

 private:
  void add_process(const ProcessRun& part) override {
    const Process& process = part.process;
    const Split& split = this->split_;
    const auto add = [&](const Command& command, const Command& outer) {
      if (!IsWanted(command.work) || !part.holds(outer)) return;
      const timeline::Call& call = process.calls[command.call];
      const Phase phase = split.phase ? part.phase_at(part.time_of(outer)) : kSteady;
      Row& row = this->rows_.find({command.launch, call.function, command.queue, split.size ? command.bytes : 0, phase,
                                   split.site ? process.stack_of(command.call) : 0},
                                  [&] { return command_name(process, command, split, phase); });
      row.add_command(part, command);
      if (!split.site) row.sites.add(process.site_of(command), command.timed() ? command.duration : 0);
    };
    for (const Command& command : process.commands) add(command, command);
    for (const timeline::Member& member : process.members)
      add(process.command_of(member), process.commands[member.command]);
  }
};

struct KernelRow : Occurrences {
  std::set<std::pair<std::uint64_t, std::string>> programs;  ///< By source and options.
  std::set<std::pair<Index, std::uint64_t>> variants;        ///< A kernel with its sizes, in one process.
  std::optional<std::pair<Index, std::uint64_t>> last_variant;
  Nanoseconds first_launches = 0;  ///< Of each variant.
  Nanoseconds longest_later = 0;
  std::set<std::optional<KernelNeeds>> needs;

  void add_command(const ProcessRun& part, const Command& command) {
    constexpr std::size_t kMostVariants = 10'000;
    const Process& process = part.process;
    analysis::add(*this, process, command);
    if (command.launch == kNone || !command.timed()) return;
    const std::pair variant(part.number, process.launches[command.launch].key);
    if (std::exchange(last_variant, variant) == variant ||
        (process.slice.is_streamed && variants.size() == kMostVariants) || !variants.insert(variant).second) {
      longest_later = std::max(longest_later, command.duration);
      return;
    }
    const KernelNeeds* known = process.needs_of(command);
    needs.insert(known != nullptr ? std::optional(*known) : std::nullopt);
    first_launches = add_saturating(first_launches, command.duration);
    const Index kernel = process.launches[command.launch].kernel;
    if (const Index build = kernel != kNone ? process.kernels[kernel].build : kNone; build != kNone)
      programs.emplace(process.builds[build].source_hash, process.builds[build].options);
  }

  /// Empty unless all of its kernels agree.
  Cell need(std::uint64_t KernelNeeds::* which, bool may_be_zero) const {
    std::set<std::uint64_t> values;
    for (const std::optional<KernelNeeds>& known : needs) values.insert(known ? (*known).*which : UINT64_MAX);
    if (values.size() != 1 || *values.begin() > INT64_MAX || (*values.begin() == 0 && !may_be_zero)) return {};
    return static_cast<std::int64_t>(*values.begin());
  }

  /// What would make the row mislead.
  std::string note() const {
    std::vector<std::string> notes;
    if (programs.size() > 1)
      notes.push_back(
          fmt::format("{} different programs have a kernel of this name: see --split options", programs.size()));
    const Nanoseconds usual_first = first_launches / std::max<Nanoseconds>(std::ssize(variants), 1);
    if (durations.count() >= 2 * std::ssize(variants) && longest_later > 0 && usual_first > kLongestLaunch &&
        usual_first / 5 > longest_later && first_launches > total().value_or(0) / 4) {
      notes.push_back(
          fmt::format("{} of it is the first launch{}, in which the driver may have compiled it: see --phase steady",
                      format_duration(first_launches), variants.size() > 1 ? " at each size" : ""));
    }
    return fmt::format("{}", fmt::join(notes, "; "));
  }
};

class KernelReport : public CommandReport<KernelRow, timeline::is_launch> {
 public:
  using CommandReport::CommandReport;

  Report finish() override {
    Table table = rows_.table({}, [](const KernelRow&) { return std::vector<Cell>(); });
    // Last, so that the columns before them keep their places.
    table.columns.insert(table.columns.end(), {{"note"},
                                               {"local_bytes", "", Unit::bytes},
                                               {"private_bytes", "", Unit::bytes},
                                               {"largest_group", "", Unit::count},
                                               {"group_multiple", "", Unit::count},
                                               {"spill_bytes", "", Unit::bytes},
                                               {"registers", "", Unit::count}});
    for (std::vector<Cell>& cells : table.rows) {
      const KernelRow& row = rows_.named(std::get<std::string>(cells.front()));
      cells.insert(cells.end(),
                   {row.note(), row.need(&KernelNeeds::local_bytes, true), row.need(&KernelNeeds::private_bytes, true),
                    row.need(&KernelNeeds::largest_group, false), row.need(&KernelNeeds::group_multiple, false),
                    row.need(&KernelNeeds::spill_bytes, false), row.need(&KernelNeeds::registers, false)});
    }
    return {"Kernels, device time", std::move(table)};
  }
};

struct TransferRow : Occurrences {
  Work work{};
  std::int64_t bytes = 0;
  double timed_bytes = 0;
  double time = 0;

  void add_command(const ProcessRun& part, const Command& command) {
    analysis::add(*this, part.process, command);
    work = command.work;
    bytes = add_saturating(bytes, command.bytes);
    timed_bytes += command.timed() ? static_cast<double>(command.bytes) : 0;
    time += command.timed() ? static_cast<double>(command.duration) : 0;
  }

  std::vector<Cell> cells() const {
    const bool sized = work != Work::unmap && work != Work::migrate;
    const bool has_rate = sized && work != Work::map && time > 0;  // A map may move no bytes at all.
    return {std::string(timeline::name_of(work)), sized ? Cell(bytes) : Cell(),
            has_rate ? Cell(timed_bytes / time * 1e9) : Cell()};
  }
};

class TransferReport : public CommandReport<TransferRow, timeline::is_transfer> {
 public:
  using CommandReport::CommandReport;

  Report finish() override {
    return {"Transfers, device time",
            rows_.table(
                {{"kind", ""}, {"bytes", "bytes", Unit::bytes}, {"bytes_per_second", "rate", Unit::bytes_per_second}},
                std::mem_fn(&TransferRow::cells))};
  }
};

struct QueueRow : Occurrences {
  std::string device;
  bool out_of_order = false;
  std::int64_t kernels = 0;
  std::int64_t transfers = 0;

  std::vector<Cell> cells() const { return {device, out_of_order, kernels, transfers}; }
};

class QueueReport : public RowReport<QueueRow> {
 public:
  QueueReport() : RowReport({}) {}

  Report finish() override {
    return {"Queues, device time of their commands",
            rows_.table(
                {{"device", ""}, {"out_of_order", ""}, {"kernels", "", Unit::count}, {"transfers", "", Unit::count}},
                std::mem_fn(&QueueRow::cells))};
  }

 private:
  void begin_batch(const Run& run) override { has_several_processes_ = run.timeline.process_count() > 1; }

  void add_process(const ProcessRun& part) override {
    const Process& process = part.process;
    std::vector<QueueRow*> row_of;
    for (const timeline::Queue& queue : process.queues) {
      const std::string device = device_name(process, queue.device);
      QueueRow& row = rows_.find({queue.id}, [&] {
        RowName name{fmt::format("queue {}", queue.id), {{nullptr, device}}};
        if (has_several_processes_) name.details.push_back({nullptr, process.label()});
        return name;
      });
      row.device = device;
      row.out_of_order = queue.out_of_order;
      row_of.push_back(&row);
    }
    for (const Command& command : process.commands) {
      if (!part.holds(command)) continue;
      QueueRow& row = *row_of[command.queue];
      analysis::add(row, process, command);
      row.kernels += command.work == Work::kernel ? 1 : 0;
      row.transfers += timeline::is_transfer(command.work) ? 1 : 0;
    }
  }

  bool has_several_processes_ = false;
};

class ProcessReport : public ReportGatherer {
 public:
  Report finish() override {
    StatisticsTable table({{"rank", "", Unit::count},
                           {"host"},
                           {"busy_ns", "busy", Unit::nanoseconds},
                           {"span_ns", "span", Unit::nanoseconds}});
    std::vector<double> busy_times;
    for (auto& [number, row] : rows_) {
      if (row.has_times) busy_times.push_back(static_cast<double>(row.busy));
      table.add(row.label, row,
                {row.rank, row.host, row.count > 0 && !row.has_times ? Cell() : Cell(row.busy), row.span});
    }
    const double mean = std::reduce(busy_times.begin(), busy_times.end()) / static_cast<double>(busy_times.size());
    Report report{"Processes, device time of their commands",
                  std::move(table).finish(),
                  {{{"imbalance", "the busiest is above the mean by", Unit::fraction},
                    mean > 0 ? Cell(std::ranges::max(busy_times) / mean - 1) : Cell()}}};
    report.table.hide({"mean_ns", "median_ns", "p99_ns", "min_ns", "max_ns"});
    return report;
  }

 private:
  struct Row : Occurrences {
    std::string label;
    Cell rank;
    std::string host;
    bool has_times = false;
    Nanoseconds busy = 0;
    Nanoseconds span = 0;
  };

  void add_process(const ProcessRun& part) override {
    const Process& process = part.process;
    Row& row = rows_[part.number];
    row.label = process.label();
    row.rank = process.rank ? Cell(static_cast<std::int64_t>(*process.rank)) : Cell();
    row.host = process.host;
    std::vector<Interval> intervals;
    const Interval window = part.window();
    for (const Command& command : process.commands) {
      if (is_work(command) && part.holds(command)) analysis::add(row, process, command);
      if (is_timed_work(command) && !process.is_sampled())
        intervals.push_back(window.within({command.start, command.end}));
    }
    row.has_times |= !intervals.empty();
    row.busy += Cover(std::move(intervals)).overlap(window);
    row.span += window.length();
  }

  std::map<Index, Row> rows_;
};

}  // namespace

std::unique_ptr<ReportGatherer> by_kernel(const Split& split) { return std::make_unique<KernelReport>(split); }
std::unique_ptr<ReportGatherer> by_transfer(const Split& split) { return std::make_unique<TransferReport>(split); }
std::unique_ptr<ReportGatherer> by_queue() { return std::make_unique<QueueReport>(); }
std::unique_ptr<ReportGatherer> by_process() { return std::make_unique<ProcessReport>(); }

}  // namespace kernlap::analysis
