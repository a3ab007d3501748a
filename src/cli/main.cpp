// The command line's grammar. CLI11 is slow to compile, so only this file includes it.
#include <malloc.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <csignal>
#include <iostream>

#include "analyse/query/words.hpp"
#include "base/descriptor.hpp"
#include "base/temporary_path.hpp"
#include "base/text.hpp"
#include "base/time_text.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/device_check.hpp"
#include "cli/launch/child_process.hpp"
#include "kernlap/error.hpp"

namespace kernlap::cli {
namespace {

constexpr int kBadInput = 2;

/// Accepts one of `words` in any letter case, as a plural, and with or without hyphens, and leaves its usual spelling.
CLI::Validator one_of(const std::vector<std::string>& words) {
  const auto stem = [](const std::string& word) {
    static const std::map<std::string, std::string> kSynonyms{
        {"processe", "process"}, {"launche", "launch"}, {"steadystate", "steady"}, {"omp", "openmp"},
        {"ompt", "openmp"},      {"txt", "table"},      {"text", "table"}};
    std::string bare = lower_case(word);
    std::erase_if(bare, [](char c) { return c == '-' || c == '_' || c == ' '; });
    if (bare.ends_with('s') && !bare.ends_with("ss")) bare.pop_back();
    return kSynonyms.contains(bare) ? kSynonyms.at(bare) : bare;
  };
  return CLI::IsMember(words, stem);
}

/// An option whose value is one of a few words.
template <class Value>
CLI::Option* add_choice(CLI::App& command, const std::string& name, Value& value,
                        const std::vector<std::pair<std::string, Value>>& choices, const std::string& help) {
  const auto choose = [&value, choices](const std::string& word) {
    value = std::ranges::find(choices, word, &std::pair<std::string, Value>::first)->second;
  };
  std::vector<std::string> words(choices.size());
  std::ranges::transform(choices, words.begin(), &std::pair<std::string, Value>::first);
  return command.add_option_function<std::string>(name, choose, help)->transform(one_of(words))->default_str(words[0]);
}

void add_format(CLI::App& command, Format& format) {
  add_choice(command, "--format", format, {{"table", Format::table}, {"csv", Format::csv}, {"json", Format::json}},
             "How to print the rows");
}

/// An empty one, as from a shell's unset variable, would pass for the default.
CLI::Option* add_folder(CLI::App& command, const std::string& name, std::filesystem::path& folder, const char* value,
                        const char* help) {
  return command.add_option(name, folder, help)
      ->check([](const std::string& text) { return text.empty() ? "the folder's name is empty" : ""; })
      ->option_text(value);
}

CLI::Option* add_time(CLI::App& command, const std::string& name, Nanoseconds& time, const std::string& help) {
  const auto take = [&time, name](const std::string& text) {
    time = parse_time(name, text);
    if (time < 0) throw Error(name + " cannot be negative.");
  };
  return command.add_option_function<std::string>(name, take, help)->option_text("TIME");
}

void add_times(CLI::App& command, analysis::Selection& selection) {
  const auto add = [&](const char* name, std::optional<Nanoseconds>& time, const char* help) {
    const auto take = [&time, name](const std::string& text) { time = parse_time(name, text); };
    command.add_option_function<std::string>(name, take, help)->option_text("TIME");
  };
  add("--from", selection.from, "Leave out what comes before this, such as 1.5s; --from=-60s counts from the end");
  add("--to", selection.to, "Leave out what comes after this");
}

void add_selection(CLI::App& command, analysis::Selection& selection) {
  add_times(command, selection);
  add_choice(command, "--phase", selection.phase, query::kPhases, "Only this phase of each process")->default_str("");
}

void add_site_rule(CLI::App& command, timeline::SiteRule& rule) {
  constexpr const char* kGroup = "Which frame is the site, with `run --stacks`";
  const auto add_list = [&](const char* name, std::vector<std::string>& list, const char* help) {
    command.add_option(name, list, help)
        ->allow_extra_args(false)
        ->check([](const std::string& text) { return text.empty() ? "the text is empty" : ""; })
        ->option_text("TEXT")
        ->group(kGroup);
  };
  add_list("--own-code", rule.own_code, "Frames whose file, library or function holds this are yours");
  add_list("--library-code", rule.library_code, "Those that hold this are not");
  const auto add_steps = [&](const char* name, int sign, const char* help) {
    command.add_option_function<int>(
               name, [&rule, sign](int steps) { rule.steps_up += sign * steps; }, help)
        ->check(CLI::Range(0, 1000))
        ->option_text("N")
        ->group(kGroup);
  };
  add_steps("--up", 1, "Go this many frames from your innermost one, towards its callers");
  add_steps("--down", -1, "The same, towards OpenCL");
}

/// A time, or else a size. "5m" is minutes, as everywhere.
live::Keep parse_keep(std::string text) {
  constexpr std::uint64_t kLeastBytes = 1'000'000;
  const auto refusal = [given = text](std::string_view cause) {
    return Error("--keep " + shell_word(given) + ": " + std::string(cause) +
                 ". Write a time such as 60s or 5min, or a size such as 500MB.");
  };
  std::erase(text, ' ');
  if (text.ends_with('M')) throw refusal("that could be minutes or megabytes");
  if (text.empty() || std::isalpha(static_cast<unsigned char>(text.back())) == 0) throw refusal("it needs a unit");
  if (std::string_view("bkgt").find(lower_case(text).back()) == std::string_view::npos) {
    const Nanoseconds time = parse_time("--keep", text);
    if (time <= 0) throw refusal("it must be above 0");
    return {.time = time};
  }
  const std::size_t unit = text.find_first_not_of("0123456789.");
  std::string one_unit = "1" + text.substr(unit);
  double number = 0;
  if (std::from_chars(text.data(), &text[unit], number).ptr != &text[unit] || unit == 0)
    throw refusal("it must be a number and a unit");
  if (!CLI::AsSizeValue(true)(one_unit).empty()) throw refusal("its unit is not known");
  const double bytes = number * std::stod(one_unit);
  if (bytes < kLeastBytes || bytes > 1e18) throw refusal("it must be from 1MB to 1EB");
  return {.bytes = static_cast<std::uint64_t>(bytes)};
}

CLI::App& add_run(CLI::App& app, RunOptions& options) {
  CLI::App& command = *app.add_subcommand("run", "Run a program, record its OpenCL work, and summarise it");
  add_folder(command, "-o,--output", options.trace, "TRACE", "The trace's folder [PROGRAM.kernlap]");
  command.add_flag("--force", options.force, "Remove the trace that is there, before the program starts");
  command.add_flag("-q,--quiet", options.quiet, "Print no summary");
  CLI::Option* stacks =
      command.add_flag("--stacks", options.has_stacks, "Record call stacks, which lead each time to a line of source");
  command.add_flag("--debuginfod", options.may_download, "With --stacks, download names from $DEBUGINFOD_URLS")
      ->needs(stacks);
  const auto choose = [&options](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) options.captures.push_back(LaunchChoice::parse("--capture", text));
  };
  command
      .add_option_function<std::vector<std::string>>("--capture", choose,
                                                     "Save this launch, with its code and data, for `kernlap replay`")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->option_text("KERNEL[:N]|all");
  command.add_option("--sample", options.sample, "Time about one command or short call in N, and count all [1]")
      ->check(CLI::Range(1, 1'000'000'000))
      ->option_text("N");
  command.add_flag("--no-submit", options.no_submit,
                   "Do not read SUBMIT timestamps, which makes each command a little cheaper");
  add_time(command, "--delay", options.delay, "Record nothing for this long, such as 30s or 200ms");
  add_time(command, "--duration", options.duration, "Record for this long, and let the program run on")
      ->check([](const std::string& text) { return parse_time("--duration", text) > 0 ? "" : "must be above 0"; });
  command.add_flag("--paused", options.paused, "Record nothing until `kernlap resume`, or kernlap::start_tracing");
  command.add_option("--max-size", options.max_size, "Stop the trace from growing beyond this, such as 500MB")
      ->transform(CLI::AsSizeValue(true))
      ->check([](const std::string& text) {
        return text.starts_with('-') || std::stoull(text) < 100'000 ? "a trace needs at least 100kB" : "";
      })
      ->option_text("SIZE");
  command
      .add_option_function<std::string>(
          "--keep", [&options](const std::string& text) { options.keep = parse_keep(text); },
          "Keep only the latest stretch, such as 60s or 500MB")
      ->option_text("TIME|SIZE");
  add_time(command, "--snapshot-above", options.snapshot_above,
           "Copy the trace when an iteration or a command takes longer than this")
      ->check(
          [](const std::string& text) { return parse_time("--snapshot-above", text) > 0 ? "" : "must be above 0"; });
  command.add_option("--metrics", options.metrics, "Keep this file up to date, in Prometheus's text format")
      ->check([](const std::string& text) { return text.empty() ? "the file's name is empty" : ""; })
      ->option_text("FILE.prom");
  command.add_option("--annotations", options.annotations, "Also take names from these, or from none [nvtx,itt]")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(one_of({"nvtx", "itt", "opencv", "openmp", "none"}));
  command.footer("The program and its arguments follow the options:\n  kernlap run [OPTIONS] [--] PROGRAM [ARG...]");
  return command;
}

CLI::App& add_live_command(CLI::App& app, const char* name, const char* help, std::filesystem::path& trace) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.add_option("TRACE", trace, "The folder that `kernlap run` is writing")->required();
  return command;
}

CLI::App& add_top(CLI::App& app, TopOptions& options) {
  CLI::App& command =
      add_live_command(app, "top", "Watch a running program's devices, kernels and layers", options.trace);
  add_time(command, "--interval", options.interval, "Between two views [2s]")->check([](const std::string& text) {
    return parse_time("--interval", text) > 0 ? "" : "must be above 0";
  });
  command.add_option("-n,--count", options.count, "Stop after this many views [at q, or when the program ends]")
      ->check(CLI::Range(1, 1'000'000'000))
      ->option_text("N");
  return command;
}

CLI::App& add_snapshot(CLI::App& app, SnapshotOptions& options) {
  CLI::App& command = add_live_command(app, "snapshot", "Copy a running program's trace", options.trace);
  add_folder(command, "-o,--output", options.output, "COPY", "A new folder")->required();
  return command;
}

void add_rows(CLI::App& command, analysis::Subject& subject, analysis::Split& split,
              const std::vector<std::string>& splits) {
  add_choice(command, "--by", subject, query::kSubjects, "What a row is");
  const auto choose = [&split](const std::vector<std::string>& words) { split = query::split_of(words); };
  command.add_option_function<std::vector<std::string>>("--split", choose, "Show rows apart by these (a comma list)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(one_of(splits));
}

CLI::App& add_report(CLI::App& app, ReportOptions& options) {
  CLI::App& command = *app.add_subcommand("report", "Show where the time went");
  command.add_option("TRACE", options.traces, "Folders that `kernlap run` wrote")->required();
  add_rows(command, options.subject, options.split, query::kReportSplits);
  add_site_rule(command, options.sites);
  add_selection(command, options.selection);
  add_format(command, options.format);
  return command;
}

CLI::App& add_explain(CLI::App& app, ExplainOptions& options) {
  CLI::App& command = *app.add_subcommand("explain", "Say where the wall time went, and what to change first");
  command.add_option("TRACE", options.traces, "Folders that `kernlap run` wrote")->required();
  add_selection(command, options.selection);
  add_site_rule(command, options.sites);
  const auto take = [&options](const std::vector<std::string>& texts) {
    std::ranges::transform(texts, std::back_inserter(options.what_ifs), query::parse_what_if);
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--what-if", take, "Predict the run if a kernel, layer or cause took FACTOR times as long")
      ->allow_extra_args(false)
      ->option_text("NAME=FACTOR");
  add_choice(command, "--format", options.format, {{"text", Format::table}, {"json", Format::json}}, "How to print it");
  return command;
}

CLI::App& add_diff(CLI::App& app, DiffOptions& options) {
  CLI::App& command = *app.add_subcommand("diff", "Say what got slower or faster");
  command.add_option("BEFORE", options.before, "A trace, or a comma list of repeated runs")->required();
  command.add_option("AFTER", options.after, "The same, after the change")->required();
  add_rows(command, options.subject, options.split, query::kDiffSplits);
  add_site_rule(command, options.sites);
  add_selection(command, options.selection);
  add_choice(command, "--per", options.per, query::kUnitsOfWork, "What is the same work on both sides")
      ->default_str("");
  add_format(command, options.format);
  const auto set_gate = [&options](double percent) {
    if (!(percent >= 0)) throw CLI::ValidationError("--fail-above needs a percentage of 0 or more");
    options.fail_above = percent;
  };
  command
      .add_option_function<double>("--fail-above", set_gate,
                                   "Exit with 1 if the total or a row is surely slower, by over this")
      ->transform([](const std::string& text) { return text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0)); })
      ->option_text("PERCENT");
  return command;
}

CLI::App& add_export(CLI::App& app, ExportOptions& options) {
  CLI::App& command =
      *app.add_subcommand("export", "Write a timeline for Perfetto, a database, a page, a flame graph or metrics");
  command.add_option("TRACE", options.traces, "Folders that `kernlap run` wrote")->required();
  command.add_option("-o,--output", options.output, "FILE.pftrace, .json, .sqlite, .html, .folded, .pprof or .prom")
      ->required();
  add_times(command, options.selection);
  command.add_flag("--build-logs", options.has_build_logs,
                   "Include the logs of failed builds, which may quote source code");
  command.add_flag("--idle", options.shows_idle_time, "Make the flame graph of idle time, and not of device time");
  add_site_rule(command, options.sites);
  return command;
}

CLI::App& add_replay(CLI::App& app, ReplayOptions& options) {
  CLI::App& command = *app.add_subcommand("replay", "Run a captured launch alone, say what limits it, and try changes");
  const auto add_text = [&](const char* name, const char* value, const char* help,
                            const std::function<void(const std::string&)>& take) {
    command.add_option_function<std::string>(name, take, help)->option_text(value);
  };
  command.add_option("TRACE", options.trace, "A folder that `kernlap run --capture` wrote")->required();
  add_text("--kernel", "NAME[:N]", "Only this kernel's captures, or that of its Nth launch [all]",
           [&options](const std::string& text) { options.kernel = LaunchChoice::parse("--kernel", text); });
  command.add_option("--device", options.device, "An index from `doctor`, part of a name, or oclgrind [as captured]");
  command.add_option("--source", options.source, "Try this source in place of the captured one")
      ->check(CLI::ExistingFile)
      ->option_text("FILE.cl");
  command.add_option("--options", options.options, "Try these build options, after the captured ones");
  add_text("--local", "16x16", "Try this local size",
           [&options](const std::string& text) { options.local_size = parse_sizes("--local", text); });
  add_text("--global", "512x512", "The global size, if an edit needs another",
           [&options](const std::string& text) { options.global_size = parse_sizes("--global", text); });
  command.add_flag("--sweep", options.sweep, "Try many local sizes, and each value in --options '-DTILE=8,16'");
  command.add_flag("--check", options.check, "Look for races and bad accesses, with Oclgrind");
  const auto set_tolerance = [&options](double tolerance) {
    if (!(tolerance >= 0 && tolerance <= 1e9))
      throw CLI::ValidationError("--tolerance needs a number of 0 or more, such as 1e-3");
    options.tolerance = tolerance;
  };
  command
      .add_option_function<double>("--tolerance", set_tolerance,
                                   "The relative error that floats may have [1e-4 for float32]")
      ->option_text("X");
  add_time(command, "--timeout", options.timeout, "Give up on a launch after this long [30s, plus 20 times its time]");
  command.add_option("-o,--output", options.page, "Also write a page, with the counts beside the source")
      ->option_text("FILE.html");
  add_choice(command, "--format", options.format, {{"table", Format::table}, {"json", Format::json}},
             "How to print it");
  return command;
}

CLI::App& add_model(CLI::App& app, ModelOptions& options) {
  CLI::App& command = *app.add_subcommand("model", "Run an ONNX network, and profile it layer by layer");
  const auto add_list = [&](const char* name, std::vector<std::string>& list, const char* value, const char* help) {
    command.add_option(name, list, help)->allow_extra_args(false)->option_text(value);
  };
  command.add_option("MODEL", options.model, "An .onnx file")->required();
  command.add_option("--device", options.device, "An index from `doctor`, or part of a name [the first GPU]");
  add_list("--input", options.inputs, "NAME=FILE.npy",
           "An input's values, also as FILE.pb; or FILE.npz for several [seeded random]");
  add_list("--shape", options.shapes, "NAME=1x3x224x224", "An input's open shape, or one dimension, as in batch=8");
  command.add_option("--runs", options.runs, "How many inferences to time [5 to 100, as fit in 2 s]")
      ->check(CLI::Range(1, 1'000'000))
      ->option_text("N");
  CLI::Option* decode =
      command.add_option("--decode", options.decode, "Profile a language model's prompt, and then N greedy tokens")
          ->check(CLI::Range(1, 1'000'000))
          ->option_text("N");
  add_folder(command, "--save-outputs", options.outputs, "DIR|FILE.npz",
             "Write output_0.npy, output_1.npy, ... here, or one archive by name");
  decode->excludes("--save-outputs");
  command.add_flag("--stored-types", options.stored_types, "Save outputs in the model's own types [float32 and int64]");
  add_folder(command, "-o,--output", options.trace, "TRACE", "Keep the trace in this folder");
  command.add_flag("--force", options.force, "Replace the trace that is there");
  add_format(command, options.format);
  using analysis::ModelRows;
  add_choice(command, "--by", options.by,
             {{"layer", ModelRows::layer}, {"type", ModelRows::type}, {"module", ModelRows::module}},
             "What a row is [layer, with repeats folded in a table]")
      ->default_str("");
  command
      .add_option("--precision", options.precision,
                  "Run a float32 model in float16, and say how far its outputs move [float32]")
      ->transform(one_of({"float32", "float16"}));
  command.add_flag("--no-fuse", options.no_fuse, "Give each layer its own kernel");
  command.add_flag("--tune", options.tune, "Time each layer's candidate kernels, and remember the fastest");
  command.add_option("--queues", options.queues, "At most this many queues for branches [whichever is faster]")
      ->check(CLI::Range(1, 16))
      ->option_text("N");
  command.add_option("--kernels", options.kernels, "The form of the kernels [the device's own]")
      ->transform(one_of({"gpu", "cpu"}));
  add_list("--on-host", options.on_host, "NODE", "Run this node on the host");
  return command;
}

/// Takes the program and its arguments off the end of `run`'s, so that no parser gives meaning to any of them.
std::vector<std::string> take_program(const CLI::App& run, std::vector<std::string>& arguments) {
  if (arguments.empty() || arguments.front() != "run") return {};
  auto next = arguments.begin() + 1;
  while (next != arguments.end() && next->starts_with('-') && *next != "--") {
    const CLI::Option* option = run.get_option_no_throw(*next++);
    if (option != nullptr && option->get_items_expected_min() > 0 && next != arguments.end()) ++next;
  }
  std::vector<std::string> program(next != arguments.end() && *next == "--" ? next + 1 : next, arguments.end());
  arguments.erase(next, arguments.end());
  return program;
}

int dispatch(std::vector<std::string> arguments) {
  CLI::App app("A profiler for OpenCL programs.", "kernlap");
  app.set_version_flag("--version", "kernlap " KERNLAP_VERSION);
  app.require_subcommand(0, 1);

  RunOptions run_options;
  ReportOptions report_options;
  ExplainOptions explain_options;
  DiffOptions diff_options;
  ExportOptions export_options;
  TopOptions top_options;
  std::filesystem::path live_trace;
  SnapshotOptions snapshot_options;
  ReplayOptions replay_options;
  ModelOptions model_options;
  std::optional<std::size_t> device_to_check;
  const CLI::App& run_command = add_run(app, run_options);
  const CLI::App& report_command = add_report(app, report_options);
  const CLI::App& explain_command = add_explain(app, explain_options);
  const CLI::App& diff_command = add_diff(app, diff_options);
  const CLI::App& export_command = add_export(app, export_options);
  const CLI::App& top_command = add_top(app, top_options);
  const CLI::App& pause_command = add_live_command(app, "pause", "Stop recording a running program", live_trace);
  const CLI::App& resume_command = add_live_command(app, "resume", "Start recording it again", live_trace);
  const CLI::App& snapshot_command = add_snapshot(app, snapshot_options);
  const CLI::App& replay_command = add_replay(app, replay_options);
  const CLI::App& model_command = add_model(app, model_options);
  CLI::App& doctor_command = *app.add_subcommand("doctor", "Test whether each device's timestamps can be trusted");
  doctor_command
      .add_option_function<std::size_t>(kCheckDeviceOption, [&](std::size_t index) { device_to_check = index; })
      ->group("");

  app.footer("Start with:\n  kernlap run -- PROGRAM [ARG...]");  // Last, or the commands would inherit it.

  if (!arguments.empty() && !arguments.front().starts_with('-')) arguments.front() = lower_case(arguments.front());
  const auto is_named = [&](const CLI::App* command) { return command->check_name(arguments.front()); };
  if (!arguments.empty() && !arguments.front().starts_with('-') && std::as_const(app).get_subcommands(is_named).empty())
    throw Error("there is no command " + shell_word(arguments.front()) + ". See `kernlap --help`.");
  run_options.command = take_program(run_command, arguments);
  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw Error(std::string(error.what()) + ". See `kernlap --help`, or `kernlap COMMAND --help`.");
  }
  if (run_command.parsed()) return run(run_options);
  if (report_command.parsed()) return report(report_options);
  if (explain_command.parsed()) return explain(explain_options);
  if (diff_command.parsed()) return diff(diff_options);
  if (export_command.parsed()) return export_trace(export_options);
  if (top_command.parsed()) return top(top_options);
  if (pause_command.parsed() || resume_command.parsed()) return set_recording(live_trace, resume_command.parsed());
  if (snapshot_command.parsed()) return snapshot(snapshot_options);
  if (replay_command.parsed()) return replay_captures(replay_options);
  if (model_command.parsed()) return model(model_options);
  if (doctor_command.parsed()) return device_to_check ? exercise_device(*device_to_check) : doctor();
  std::cerr << app.help();
  return kBadInput;
}

}  // namespace
}  // namespace kernlap::cli

int main(int argc, char** argv) {
  const kernlap::StandardDescriptorGuard guard;
  kernlap::remove_temporary_paths_on_signals();
  // Each batch of a long trace then reuses the pages of the one before, which saves a sixth of the time.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);  // NOLINT(concurrency-mt-unsafe): there is no other thread yet.
  mallopt(M_TRIM_THRESHOLD, 64 << 20);  // NOLINT(concurrency-mt-unsafe)
  try {
    const int status = kernlap::cli::dispatch({argv + 1, argv + argc});
    kernlap::cli::flush_output();
    return status;
  } catch (const kernlap::cli::Interrupted&) {
    std::raise(SIGINT);
    return 128 + SIGINT;
  } catch (const std::bad_alloc&) {
    kernlap::cli::print_error("out of memory. Give fewer traces or files at once, or record less with --duration.");
    return kernlap::cli::kBadInput;
  } catch (const std::exception& error) {
    kernlap::cli::print_error(error.what());
    return kernlap::cli::kBadInput;
  }
}
