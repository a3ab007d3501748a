// One function per command. Each returns the exit status, and throws Error for bad input.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "analyse/compare/diff.hpp"
#include "analyse/live/keeper.hpp"
#include "analyse/predict/what_if.hpp"
#include "analyse/report/model_totals.hpp"
#include "analyse/timeline/sites.hpp"
#include "cli/launch_choice.hpp"

namespace kernlap::cli {

struct RunOptions {
  std::filesystem::path trace;  ///< Empty to choose a name.
  bool force = false;
  bool quiet = false;
  std::uint32_t sample = 1;
  Nanoseconds delay = 0;
  Nanoseconds duration = 0;  ///< 0 for no end.
  bool paused = false;
  std::uint64_t max_size = 0;  ///< 0 for no cap.
  live::Keep keep;
  Nanoseconds snapshot_above = 0;  ///< 0 for none.
  std::filesystem::path metrics;
  bool no_submit = false;
  bool has_stacks = false;
  bool may_download = false;  ///< Debug information.
  std::vector<LaunchChoice> captures;
  std::vector<std::string> annotations;
  std::vector<std::string> command;
};
int run(const RunOptions& options);

struct TopOptions {
  std::filesystem::path trace;
  Nanoseconds interval = 2'000'000'000;
  unsigned count = 0;  ///< 0 for no end.
};
int top(const TopOptions& options);

/// pause and resume.
int set_recording(const std::filesystem::path& folder, bool wanted);

struct SnapshotOptions {
  std::filesystem::path trace;
  std::filesystem::path output;
};
int snapshot(const SnapshotOptions& options);

enum class Format : std::uint8_t { table, csv, json };

struct ReportOptions {
  std::vector<std::filesystem::path> traces;
  analysis::Subject subject = analysis::Subject::kernel;
  analysis::Split split;
  analysis::Selection selection;
  timeline::SiteRule sites;
  Format format = Format::table;
};
int report(const ReportOptions& options);

struct ExplainOptions {
  std::vector<std::filesystem::path> traces;
  analysis::Selection selection;
  timeline::SiteRule sites;
  std::vector<analysis::WhatIf> what_ifs;
  Format format = Format::table;
};
int explain(const ExplainOptions& options);

struct DiffOptions {
  std::string before;  ///< A trace, or a comma list of repeated runs.
  std::string after;
  analysis::Subject subject = analysis::Subject::kernel;
  analysis::Split split;
  Format format = Format::table;
  analysis::Selection selection;
  timeline::SiteRule sites;
  std::optional<analysis::Per> per;
  std::optional<double> fail_above;  ///< In percent.
};
int diff(const DiffOptions& options);

struct ExportOptions {
  std::vector<std::filesystem::path> traces;
  std::filesystem::path output;
  analysis::Selection selection;
  timeline::SiteRule sites;
  bool has_build_logs = false;
  bool shows_idle_time = false;  ///< In a flame graph.
};
int export_trace(const ExportOptions& options);

struct ReplayOptions {
  std::filesystem::path trace;
  std::optional<LaunchChoice> kernel;
  std::string device;
  std::filesystem::path source;
  std::string options;
  std::vector<std::size_t> local_size;  ///< These two are empty for the captured ones.
  std::vector<std::size_t> global_size;
  bool sweep = false;
  bool check = false;
  double tolerance = -1;    ///< Negative for the default.
  Nanoseconds timeout = 0;  ///< 0 for the default.
  std::filesystem::path page;
  Format format = Format::table;
};
int replay_captures(const ReplayOptions& options);

struct ModelOptions {
  std::filesystem::path model;
  std::string device;
  std::vector<std::string> inputs;
  std::vector<std::string> shapes;
  unsigned runs = 0;  ///< 0 to choose.
  unsigned decode = 0;
  std::string precision;
  std::filesystem::path outputs;  ///< A folder, or an .npz file.
  bool stored_types = false;
  std::filesystem::path trace;
  bool force = false;
  Format format = Format::table;
  std::optional<analysis::ModelRows> by;  ///< Without it, a row is a layer, and a terminal gets a summary.

  // As in CompileOptions.
  bool no_fuse = false;
  bool tune = false;
  unsigned queues = 0;
  std::string kernels;
  std::vector<std::string> on_host;
};
int model(const ModelOptions& options);

int doctor();

}  // namespace kernlap::cli
