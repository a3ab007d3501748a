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
  explicit SiteNames(const timeline::Timeline& timeline) {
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
  std::map<std::string, std::set<std::string_view>> files_;
};

/// "a, b, c and 4 more", the most time first.
std::string most_costly(const std::map<std::string_view, double>& times) {
  constexpr std::size_t kShown = 4;
  std::vector<std::string_view> names;
  names.reserve(times.size());
  for (const auto& [name, time] : times) names.push_back(name);
  std::ranges::stable_sort(names, std::greater(), [&](std::string_view name) { return times.at(name); });
  return fmt::format("{}{}", fmt::join(std::span(names).first(std::min(kShown, names.size())), ", "),
                     names.size() > kShown ? fmt::format(" and {} more", names.size() - kShown) : "");
}

void hide_columns(Table& table, std::initializer_list<const char*> keys) {
  for (const char* key : keys) table.columns[table.column(key)].heading.clear();
}

}  // namespace

void require_stacks(const timeline::Timeline& timeline) {
  if (!timeline.has_stacks())
    throw Error("sites need call stacks, and this trace has none. Record it again with `kernlap run --stacks`.");
}

Report by_site(const Run& run, const Split& split) {
  struct Row : Occurrences {
    const Frame* site = nullptr;
    std::int64_t calls = 0;
    Nanoseconds host = 0;
    std::map<std::string_view, double> what;
  };
  const SiteNames names(run.timeline);
  Rows<Row> rows;
  for (const ProcessRun& part : run.processes) {
    const Process& process = part.process;
    rows.begin_process();
    auto command = process.commands.begin();
    for (Index index = 0; index < process.calls.size(); ++index) {
      const timeline::Call& call = process.calls[index];
      const timeline::Command* made =
          command != process.commands.end() && command->call == index ? &*command++ : nullptr;
      const Index stack = process.stack_of(index);
      if (made != nullptr ? !part.holds(*made) : stack == kNone || !part.holds(call.begin)) continue;
      const Phase phase = split.phase ? part.phase_at(made != nullptr ? part.time_of(*made) : call.begin) : kSteady;
      Row& row =
          rows.find({stack, phase}, [&] { return RowName{names.of(process, stack)}.split_by(split, process, phase); });
      row.site = process.site_of(stack);
      ++row.calls;
      row.host = add_saturating(row.host, call.end - call.begin);
      if (made != nullptr) add(row, process, *made);
      row.what[made != nullptr ? process.name_of(*made) : process.functions[call.function]] +=
          static_cast<double>(made != nullptr && made->timed() ? made->duration : call.end - call.begin);
    }
  }
  std::vector<Column> columns{{"calls", "calls", Unit::count}, {"host_ns", "host", Unit::nanoseconds}, {"what", "for"}};
  columns.insert(columns.end(), kSiteColumns.begin(), kSiteColumns.end());
  Table table = rows.table(columns, [](const Row& row) {
    std::vector<Cell> cells{row.calls, row.host, most_costly(row.what)};
    std::ranges::move(cells_of(row.site != nullptr ? *row.site : Frame()), std::back_inserter(cells));
    return cells;
  });
  std::ranges::stable_sort(table.rows, std::greater(),
                           [total = table.column("total_ns"), host = table.column("host_ns")](const auto& row) {
                             return std::tie(row[total], row[host]);
                           });
  hide_columns(table, {"mean_ns", "median_ns", "p99_ns", "min_ns", "max_ns"});
  return {"Sites: device time of their commands, and host time of their calls", std::move(table)};
}

Report by_gap(const Run& run, const Split& split) {
  if (run.timeline.is_sampled())
    throw Error("idle time needs every command, and this trace is sampled. Record again without --sample.");
  struct Row : Occurrences {
    std::string before;
    std::string after;
    CauseTimes causes{};
  };
  const SiteNames names(run.timeline);
  Rows<Row> rows;
  for (const ProcessRun& part : run.processes) {
    const Process& process = part.process;
    const HostProfile profile(process);
    rows.begin_process();
    Account(part).for_each_gap(kNone, [&](const Gap& gap) {
      const Interval shown = gap.within(part.window());
      if (shown.length() == 0) return;
      const bool is_first = gap.before == kNone;
      const bool is_last = gap.after == kNone;
      const Index before = is_first ? kNone : profile.last_stack(profile.thread_of(gap), gap.begin);
      const Index after = is_last ? kNone : process.stack_of(process.commands[gap.after].call);
      const auto before_name = [&] { return is_first ? "(start)" : names.of(process, before); };
      const auto after_name = [&] { return is_last ? "(end)" : names.of(process, after); };
      const Phase phase = split.phase ? part.phase_at(shown.begin) : kSteady;
      Row& row = rows.find({before, after, is_first, is_last, phase}, [&] {
        return RowName{before_name() + " -> " + after_name()}.split_by(split, process, phase);
      });
      if (row.count == 0) std::tie(row.before, row.after) = std::pair(before_name(), after_name());
      row.add(shown.length());
      for (const Gap::Piece& piece : gap.pieces)
        row.causes[piece.cause] = add_saturating(row.causes[piece.cause], piece.within(shown).length());
    });
  }
  Table table = rows.table({{"cause", "mostly", Unit::count}, {"before"}, {"after"}}, [](const Row& row) {
    const auto cause = static_cast<Cause>(std::ranges::max_element(row.causes) - row.causes.begin());
    return std::vector<Cell>{std::string(name_of(cause)), row.before, row.after};
  });
  hide_columns(table, {"p99_ns", "min_ns"});
  return {"Idle gaps, by the sites before and after them", std::move(table)};
}

}  // namespace kernlap::analysis
