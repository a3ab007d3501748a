#include "base/disk_cache.hpp"

#include <fmt/format.h>

#include <fstream>
#include <sstream>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/descriptor.hpp"
#include "base/output_file.hpp"
#include "kernlap/error.hpp"

namespace kernlap {
namespace {

constexpr std::size_t kDigestSize = 32;

std::string digest(std::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::optional<std::filesystem::path> entry_path(std::string_view kind, std::string_view key) {
  for (const auto& [variable, below] :
       {std::pair("KERNLAP_CACHE", ""), {"XDG_CACHE_HOME", "kernlap"}, {"HOME", ".cache/kernlap"}}) {
    const char* folder = secure_getenv(variable);
    if (folder != nullptr && *folder != '\0') return std::filesystem::path(folder) / below / kind / digest(key);
  }
  return {};
}

}  // namespace

std::optional<std::string> read_cached(std::string_view kind, std::string_view key) {
  const auto path = entry_path(kind, key);
  if (!path || is_foreign(path->c_str())) return {};  // A built program is code.
  std::ostringstream stream;
  stream << std::ifstream(*path, std::ios::binary).rdbuf();
  const std::string_view entry = stream.view();
  if (entry.size() < kDigestSize || !entry.starts_with(digest(entry.substr(kDigestSize)))) return {};
  return std::string(entry.substr(kDigestSize));
}

bool write_cached(std::string_view kind, std::string_view key, std::string_view contents) {
  const auto path = entry_path(kind, key);
  if (!path) return false;
  std::error_code ignored;
  std::filesystem::create_directories(path->parent_path(), ignored);
  try {
    write_file(*path, [&](std::ostream& out) { out << digest(contents) << contents; });
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace kernlap
