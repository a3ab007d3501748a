#include "analyse/export/page_timeline.hpp"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "analyse/account/scripted_run.hpp"

namespace kernlap::exporter {
namespace {

TEST(PageTimeline, MarksTheCallThatCompiledWhateverItsThread) {
  using analysis::kMs;
  analysis::ScriptedRun script;
  script.thread = 2;
  script.launch("first", kMs);
  script.finish();
  script.call("clGetProgramInfo", 50 * kMs);
  script.launch("second", kMs);
  const timeline::Timeline timeline = script.done();
  const analysis::Run run(timeline);

  const auto page = nlohmann::json::parse(page::tracks(run, analysis::explain(run), {}));
  std::set<std::string> critical;
  for (const auto& track : page["tracks"]) {
    for (const auto& slice : track["slices"]) {
      if (slice[4] == 1) critical.insert(page["strings"][slice[2].get<std::size_t>()].get<std::string>());
    }
  }
  EXPECT_EQ(critical, (std::set<std::string>{"clGetProgramInfo", "first", "second"}));
}

}  // namespace
}  // namespace kernlap::exporter
