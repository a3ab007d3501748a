// What the commands share in talking to the user.
#pragma once

#include <filesystem>
#include <iostream>
#include <span>

#include "analyse/export/terminal.hpp"
#include "analyse/timeline/sites.hpp"

namespace kernlap::cli {

/// As wide as the terminal, or 80 columns for a file or pipe.
exporter::Terminal standard_output();
/// `stream` may be a buffer that is bound for standard error.
exporter::Terminal standard_error(std::ostream& stream = std::cerr);

/// On one line, so that it can be searched for.
void print_error(std::string_view message);

/// Loads traces. If that takes a while and standard error is a terminal, it shows progress there.
timeline::Timeline load_with_progress(std::span<const std::filesystem::path> traces,
                                      const timeline::SiteRule& sites = {});

/// Throws Error if standard output cannot be written.
void flush_output();

}  // namespace kernlap::cli
