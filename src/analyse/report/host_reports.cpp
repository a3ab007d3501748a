#include "analyse/report/host_reports.hpp"

#include <set>

#include "analyse/report/rows.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Index;
using timeline::kNone;
using timeline::Process;

struct ApiRow : Occurrences {
  std::int64_t errors = 0;
};

class ApiReport : public RowReport<ApiRow> {
 public:
  using RowReport::RowReport;

  Report finish() override {
    return {"API calls, host time", rows_.table({{"errors", "errors", Unit::count}},
                                                [](const ApiRow& row) { return std::vector<Cell>{row.errors}; })};
  }

 private:
  void add_process(const ProcessRun& part) override {
    const Process& process = part.process;
    std::vector<ApiRow*> of_function(process.functions.size());
    const auto row_of = [&](Index function) -> ApiRow& {
      if (of_function[function] == nullptr)
        of_function[function] =
            &rows_.find({function}, [&] { return RowName{process.functions[function]}.split_by(split_, process); });
      return *of_function[function];
    };
    const Stratum stratum{{part.number}};
    for (Index index = 0; index < process.calls.size(); ++index) {
      const timeline::Call& call = process.calls[index];
      if (!part.holds(call.begin)) continue;
      ApiRow& row = row_of(call.function);
      const timeline::FoldedCalls* fold = process.folded(index);
      fold != nullptr ? row.add_together({fold->count, fold->total, fold->shortest, fold->longest})
                      : row.add(call.end - call.begin, process.slice.is_streamed);
      if (process.is_sampled() && fold == nullptr) row.strata.add_timed(stratum, call.end - call.begin);
      if (const Index stack = process.stack_of(index); stack != kNone)
        row.sites.add(process.site_of(stack), call.end - call.begin);
      if (call.status != 0) row.errors = add_saturating(row.errors, fold != nullptr ? fold->count : 1);
    }
    for (const timeline::UntimedCalls& calls : process.untimed_calls) {
      if (!part.holds(calls.time)) continue;
      ApiRow& row = row_of(calls.function);
      row.count = add_saturating(row.count, calls.count);
      row.strata.add_unsampled(stratum, calls.count);
      if (calls.status != 0) row.errors = add_saturating(row.errors, calls.count);
    }
  }
};

struct BuildRow : Occurrences {
  std::string options;
  std::int64_t errors = 0;
  std::int64_t with_callback = 0;
  std::set<std::string> kernels;

  std::vector<Cell> cells() const {
    return {options, fmt::format("{}", fmt::join(kernels, ", ")), errors, with_callback};
  }
};

class BuildReport : public RowReport<BuildRow> {
 public:
  using RowReport::RowReport;

  Report finish() override {
    return {"Builds, host time", rows_.table({{"options", ""},
                                              {"kernels", "kernels"},
                                              {"errors", "errors", Unit::count},
                                              {"with_callback", "", Unit::count}},
                                             std::mem_fn(&BuildRow::cells))};
  }

 private:
  void add_process(const ProcessRun& part) override {
    const Process& process = part.process;
    const auto row_of = [&](Index index) -> BuildRow& {
      return rows_.find({index}, [&] {
        const timeline::Build& build = process.builds[index];
        RowName name{program_name(build)};
        if (process.functions[build.function] != "clBuildProgram")
          name.details.push_back({nullptr, process.functions[build.function]});
        return RowName(std::move(name).split_by(split_, process));
      });
    };
    for (Index index = 0; index < process.builds.size(); ++index) {
      const timeline::Build& build = process.builds[index];
      if (!build.duration || !part.holds(build.begin)) continue;
      BuildRow& row = row_of(index);
      row.add(*build.duration);
      row.sites.add(process.site_of(build.stack), *build.duration);
      row.options = build.options;
      row.errors += build.status != 0 ? 1 : 0;
      row.with_callback += build.with_callback ? 1 : 0;
    }
    for (const timeline::Kernel& kernel : process.kernels) {
      if (kernel.build != kNone && process.builds[kernel.build].duration &&
          part.holds(process.builds[kernel.build].begin))
        row_of(kernel.build).kernels.insert(kernel.name);
    }
  }
};

}  // namespace

std::unique_ptr<ReportGatherer> by_api(const Split& split) { return std::make_unique<ApiReport>(split); }
std::unique_ptr<ReportGatherer> by_build(const Split& split) { return std::make_unique<BuildReport>(split); }

}  // namespace kernlap::analysis
