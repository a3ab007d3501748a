// Reads a trace, and puts it through the analyses and exports. Only kernlap::Error may come out.
#include <sstream>

#include "analyse/export/chrome.hpp"
#include "analyse/export/csv.hpp"
#include "analyse/export/explain_text.hpp"
#include "analyse/export/html.hpp"
#include "analyse/export/json.hpp"
#include "analyse/export/metrics.hpp"
#include "analyse/export/model_text.hpp"
#include "analyse/export/perfetto.hpp"
#include "analyse/report/model_report.hpp"
#include "input_file.hpp"
#include "kernlap/error.hpp"
#include "trace/layout.hpp"

namespace {

using namespace kernlap;

/// An input that is not a file's beginning is the records of an unsealed chunk, so that no checksum stops a mutation.
std::string as_file(std::string_view input) {
  if (input.starts_with(trace::kFileMagic.front())) return std::string(input);
  std::string file;
  const auto append = [&](const auto& header) { file.append(reinterpret_cast<const char*>(&header), sizeof header); };
  append(trace::FileHeader{
      .magic = trace::kFileMagic, .version = trace::kFormatVersion, .ending = trace::Ending::exited, .chunks = 1});
  append(trace::ChunkHeader{.magic = trace::kChunkMagic});
  file.resize(trace::kHeadSize);
  append(trace::ChunkHeader{.magic = trace::kChunkMagic, .length = static_cast<std::uint32_t>(input.size())});
  return file += input;
}

/// One command's work for each input, which finds more in a minute than all of them would.
void analyse(const timeline::Source& source, std::size_t choice) {
  const analysis::Survey survey(source);
  std::ostringstream out;
  exporter::Terminal terminal(out, 100);
  const auto subject = static_cast<analysis::Subject>(choice / 8 % (static_cast<int>(analysis::Subject::gap) + 1));
  switch (choice % 8) {
    case 0: return exporter::write_chrome(out, survey, {});
    case 1: return exporter::write_perfetto(out, survey, {});
    case 2: return exporter::write_html(out, survey, {.baseline = exporter::Baseline("itself", survey)});
    case 3: {
      if (const auto model = analysis::model_report(source.all())) exporter::print_model(terminal, *model, true);
      exporter::Metrics metrics("fuzz");
      survey.feed({&metrics});
      metrics.write(out, {source.outline()});
      terminal.overview(analysis::overview(survey));
      return terminal.warnings(survey.warnings());
    }
    case 4:
    case 5: {
      const analysis::Explanation explanation =
          analysis::explain(survey, std::vector<analysis::WhatIf>(choice % 2, {"host", 0.5}));
      exporter::print_explanation(terminal, explanation, 1);
      return exporter::write_json(out, survey, explanation);
    }
    default: {
      const bool splits = choice % 2 != 0;
      const auto report = analysis::report(survey, subject, {splits, splits, splits, splits, splits});
      terminal.report(report);
      exporter::write_csv(out, report.table);
    }
  }
}

}  // namespace

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  const std::filesystem::path file = fuzz::file_holding(as_file({reinterpret_cast<const char*>(data), size}));
  analyse(timeline::Source({&file, 1}), size);
  return 0;
} catch (const Error&) {
  return 0;
}
