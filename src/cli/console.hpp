// What the commands share in talking to the user.
#pragma once

#include <filesystem>
#include <iostream>
#include <span>

#include "analyse/export/terminal.hpp"
#include "analyse/timeline/sites.hpp"

namespace kernlap::cli {

/// As wide as the terminal, or 80 columns for a file or pipe.
/// `stream` may be a buffer that is bound for there.
exporter::Terminal standard_output(std::ostream& stream = std::cout);
exporter::Terminal standard_error(std::ostream& stream = std::cerr);

/// On one line, so that it can be searched for.
void print_error(std::string_view message);

/// A trace has a file for each of its segments, and a reader holds them all open.
void allow_many_files();

timeline::Source open_traces(std::span<const std::filesystem::path> traces, const timeline::SiteRule& sites = {});

/// If going through it takes a while and standard error is a terminal, it shows progress there.
analysis::Survey survey_of(const timeline::Source& source, const analysis::Selection& selection = {});

/// Without the folders above it, which are nothing to a reader elsewhere.
std::string short_trace_name(const std::filesystem::path& trace);

/// Throws Error if standard output cannot be written.
void flush_output();

}  // namespace kernlap::cli
