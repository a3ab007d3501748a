// A capture's code, with a variant's changes.
#pragma once

#include "replay/job/job.hpp"
#include "trace/captured/shelf.hpp"

namespace kernlap::replay {

struct SourceFile {
  std::string name;  ///< For people and for compilers' messages. No two are the same.
  std::string path;  ///< Where it was read.
  std::string text;
  std::map<std::string, std::size_t> includes;
};

struct SourceUnit {
  captured::Unit::Form form{};
  std::vector<std::string> options;
  std::vector<SourceFile> files;
};

/// Throws Error if a file cannot be read, or is damaged.
std::vector<SourceUnit> load_sources(const captured::Shelf& shelf, const captured::Launch& launch,
                                     const Variant& variant);

/// Whether a unit has source that holds the name as a whole word.
bool mentions(const SourceUnit& unit, std::string_view name);

/// Without their line breaks.
std::vector<std::string_view> lines_of(std::string_view text);

/// The X of "-DX" or "-DX=1"; empty for another option.
std::string_view defined_by(std::string_view option);

/// Whether a built-in function of this name takes tens of instructions.
bool is_costly(std::string_view function);

}  // namespace kernlap::replay
