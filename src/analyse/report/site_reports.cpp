#include "analyse/report/site_reports.hpp"

#include <set>

#include "analyse/account/host_profile.hpp"
#include "analyse/report/rows.hpp"
#include "kernlap/error.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Frame;
using timeline::Index;
using timeline::kNone;
using timeline::Process;

/// A site's name has its file's folders only where another's would otherwise be the same.
class SiteNames {
 public:
  void add(const timeline::Timeline& timeline) {
    require_stacks(timeline);
    for (const Process& process : timeline.processes) {
      for (const timeline::Stack& stack : process.stacks) {
        if (stack.site != kNone) files_[process.frames[stack.site].text()].insert(process.frames[stack.site].file);
      }
    }
  }

  std::string of(const Process& process, Index stack) const {
    const Frame* site = process.site_of(stack);
    if (site == nullptr) return Frame().text();
    const auto files = files_.find(site->text());
    return site->text(files != files_.end() && files->second.size() > 1);
  }

 private:
  std::map<std::string, std::set<std::string>> files_;
};

/// "a, b, c and 4 more", the most time first.
std::string most_costly(const std::map<std::string, double, std::less<>>& times) {
  constexpr std::size_t kShown = 4;
  std::vector<std::string_view> names;
  names.reserve(times.size());
  for (const auto& [name, time] : times) names.push_back(name);
  std::ranges::stable_sort(names, std::greater(), [&](std::string_view name) { return times.find(name)->second; });
  return fmt::format("{}{}", fmt::join(std::span(names).first(std::min(kShown, names.size())), ", "),
                     names.size() > kShown ? fmt::format(" and {} more", names.size() - kShown) : "");
}

struct SiteRow : Occurrences {
  const Frame* site = nullptr;
  std::int64_t calls = 0;
  Nanoseconds host = 0;
  std::map<std::string, double, std::less<>> what;
};

class SiteReport : public RowReport<SiteRow> {
 public:
  using RowReport::RowReport;

  Report finish() override {
    std::vector<Column> columns{
        {"calls", "calls", Unit::count}, {"host_ns", "host", Unit::nanoseconds}, {"what", "for"}};
    columns.insert(columns.end(), kSiteColumns.begin(), kSiteColumns.end());
    Table table = rows_.table(columns, [](const SiteRow& row) {
      std::vector<Cell> cells{row.calls, row.host, most_costly(row.what)};
      std::ranges::move(cells_of(row.site != nullptr ? *row.site : Frame()), std::back_inserter(cells));
      return cells;
    });
    std::ranges::stable_sort(table.rows, std::greater(),
                             [total = table.column("total_ns"), host = table.column("host_ns")](const auto& row) {
                               return std::tie(row[total], row[host]);
                             });
    table.hide({"mean_ns", "median_ns", "p99_ns", "min_ns", "max_ns"});
    return {"Sites: device time of their commands, and host time of their calls", std::move(table)};
  }

 private:
  void begin_batch(const Run& run) override { names_.add(run.timeline); }

  void add_process(const ProcessRun& part) override {
    const Process& process = part.process;
    auto command = process.commands.begin();
    for (Index index = 0; index < process.calls.size(); ++index) {
      const timeline::Call& call = process.calls[index];
      const timeline::Command* made =
          command != process.commands.end() && command->call == index ? &*command++ : nullptr;
      const Index stack = process.stack_of(index);
      if (made != nullptr ? !part.holds(*made) : stack == kNone || !part.holds(call.begin)) continue;
      const Phase phase = split_.phase ? part.phase_at(made != nullptr ? part.time_of(*made) : call.begin) : kSteady;
      SiteRow& row = rows_.find({stack, phase},
                                [&] { return RowName{names_.of(process, stack)}.split_by(split_, process, phase); });
      row.site = process.site_of(stack);
      ++row.calls;
      row.host = add_saturating(row.host, call.end - call.begin);
      if (made != nullptr) analysis::add(row, process, *made);
      const std::string_view what =
          made != nullptr ? process.name_of(*made) : std::string_view(process.functions[call.function]);
      const auto known = row.what.find(what);
      (known != row.what.end() ? known->second : row.what[std::string(what)]) +=
          static_cast<double>(made != nullptr && made->timed() ? made->duration : call.end - call.begin);
    }
  }

  SiteNames names_;
};

struct GapRow : Occurrences {
  std::string before;
  std::string after;
  CauseTimes causes{};
};

class GapReport : public RowReport<GapRow> {
 public:
  using RowReport::RowReport;

  Report finish() override {
    Table table = rows_.table({{"cause", "mostly", Unit::count}, {"before"}, {"after"}}, [](const GapRow& row) {
      const auto cause = static_cast<Cause>(std::ranges::max_element(row.causes) - row.causes.begin());
      return std::vector<Cell>{std::string(name_of(cause)), row.before, row.after};
    });
    table.hide({"p99_ns", "min_ns"});
    return {"Idle gaps, by the sites before and after them", std::move(table)};
  }

 private:
  void begin_batch(const Run& run) override {
    names_.add(run.timeline);
    if (run.timeline.is_sampled())
      throw Error("idle time needs every command, and this trace is sampled. Record again without --sample.");
  }

  void add_process(const ProcessRun& part) override {
    const Process& process = part.process;
    const HostProfile profile(process);
    Account(part).for_each_gap(kNone, [&](const Gap& gap) {
      // One that reaches into the next slice counts in this one, whole, if its ends are here.
      const timeline::Slice& slice = process.slice;
      const bool is_open =
          (gap.before == kNone && slice.follows_commands) || (gap.after == kNone && slice.precedes_commands);
      const Interval shown = gap.within(is_open ? part.window() : part.asked_window());
      if (shown.length() == 0 || !process.slice.holds(shown.begin)) return;
      const bool is_first = gap.before == kNone;
      const bool is_last = gap.after == kNone;
      const Index before = is_first ? kNone : profile.last_stack(profile.thread_of(gap), gap.begin);
      const Index after = is_last ? kNone : process.stack_of(process.commands[gap.after].call);
      const auto before_name = [&] { return is_first ? "(start)" : names_.of(process, before); };
      const auto after_name = [&] { return is_last ? "(end)" : names_.of(process, after); };
      const Phase phase = split_.phase ? part.phase_at(shown.begin) : kSteady;
      GapRow& row = rows_.find({before, after, is_first, is_last, phase}, [&] {
        return RowName{before_name() + " -> " + after_name()}.split_by(split_, process, phase);
      });
      if (row.count == 0) std::tie(row.before, row.after) = std::pair(before_name(), after_name());
      row.add(shown.length(), process.slice.is_streamed);
      for (const Gap::Piece& piece : gap.pieces)
        row.causes[piece.cause] = add_saturating(row.causes[piece.cause], piece.within(shown).length());
    });
  }

  SiteNames names_;
};

}  // namespace

void require_stacks(const timeline::Timeline& timeline) {
  if (!timeline.has_stacks())
    throw Error("sites need call stacks, and this trace has none. Record it again with `kernlap run --stacks`.");
}

std::unique_ptr<ReportGatherer> by_site(const Split& split) { return std::make_unique<SiteReport>(split); }
std::unique_ptr<ReportGatherer> by_gap(const Split& split) { return std::make_unique<GapReport>(split); }

}  // namespace kernlap::analysis
