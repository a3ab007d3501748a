#include "replay/job/sources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "base/text.hpp"
#include "kernlap/error.hpp"
#include "trace/captured/includes.hpp"

namespace kernlap::replay {
namespace {

namespace fs = std::filesystem;
using Form = captured::Unit::Form;

/// Without a byte order mark, and with one kind of line break.
std::string plain_text(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!text.substr(at).starts_with("\r\n")) plain += text[at] == '\r' ? '\n' : text[at];
  }
  return plain;
}

void read_edited(SourceFile& file, const fs::path& path) {
  file.path = path.string();
  file.text = plain_text(MappedFile(path).text());
  if (file.text.find('\0') != std::string::npos)
    throw Error(fmt::format("{} has zero bytes, as UTF-16 does. Save it as UTF-8.", shell_word(file.path)));
}

/// The edited file replaces the unit that names the kernel. A header beside it replaces the captured one.
void apply_edit(std::vector<SourceUnit>& units, const std::string& kernel, const fs::path& path) {
  auto unit = std::ranges::find_if(units, [&](const SourceUnit& it) { return mentions(it, kernel); });
  if (unit == units.end()) unit = units.begin();
  unit->form = Form::source;
  unit->files.front().name = path.filename().string();
  read_edited(unit->files.front(), path);
  for (SourceFile& header : std::span(unit->files).subspan(1)) {
    const fs::path name = fs::path(header.name).filename();
    if (fs::is_regular_file(path.parent_path() / name)) read_edited(header, path.parent_path() / name);
  }
}

void add_options(SourceUnit& unit, const std::string& options) {
  for (const std::string& option : captured::option_words(options)) {
    const std::string_view macro = defined_by(option);
    std::erase_if(unit.options, [&](const std::string& old) { return !macro.empty() && defined_by(old) == macro; });
    unit.options.push_back(option);
  }
}

void make_names_distinct(std::vector<SourceUnit>& units) {
  std::set<std::string> names;
  for (SourceUnit& unit : units) {
    for (SourceFile& file : unit.files) {
      std::string name = fs::path(file.name).filename().string();
      std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '-'; }, '_');
      file.name = name;
      for (int number = 2; !names.insert(file.name).second; ++number) file.name = fmt::format("{}-{}", number, name);
    }
  }
}

}  // namespace

std::vector<SourceUnit> load_sources(const captured::Shelf& shelf, const captured::Launch& launch,
                                     const Variant& variant) {
  std::vector<SourceUnit> units;
  for (const captured::Unit& stored : launch.program.units) {
    SourceUnit& unit = units.emplace_back(SourceUnit{stored.form, captured::option_words(stored.options)});
    for (const captured::Code& code : stored.files) {
      const auto file = shelf.open(code.file);
      unit.files.push_back({unit.files.empty() ? "source.cl" : code.name, shelf.path_of(code.file).string(),
                            stored.form == Form::source ? plain_text(file->text()) : std::string(file->text()),
                            code.includes});
    }
    add_options(unit, variant.options);
  }
  if (!variant.source.empty()) apply_edit(units, launch.kernel, variant.source);
  make_names_distinct(units);
  return units;
}

bool mentions(const SourceUnit& unit, std::string_view name) {
  const std::string& text = unit.files.front().text;
  const auto is_letter = [&](std::size_t at) {
    return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
  };
  std::size_t at = unit.form == Form::source ? text.find(name) : std::string::npos;
  while (at != std::string::npos && (is_letter(at - 1) || is_letter(at + name.size()))) at = text.find(name, at + 1);
  return at != std::string::npos;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (; !text.empty(); text.remove_prefix(std::min(lines.back().size() + 1, text.size())))
    lines.push_back(text.substr(0, text.find('\n')));
  return lines;
}

std::string_view defined_by(std::string_view option) {
  return option.starts_with("-D") ? option.substr(2, option.find_first_of("=(") - 2) : std::string_view();
}

bool is_costly(std::string_view function) {
  static const std::set<std::string_view> kCostly{
      "acos",  "acosh",  "acospi", "asin",  "asinh", "asinpi", "atan",  "atan2", "atan2pi", "atanh",     "atanpi",
      "cbrt",  "cos",    "cosh",   "cospi", "erf",   "erfc",   "exp",   "exp10", "exp2",    "expm1",     "fmod",
      "hypot", "lgamma", "log",    "log10", "log1p", "log2",   "pow",   "pown",  "powr",    "remainder", "rootn",
      "sin",   "sincos", "sinh",   "sinpi", "tan",   "tanh",   "tanpi", "tgamma"};
  return kCostly.contains(function);
}

}  // namespace kernlap::replay
