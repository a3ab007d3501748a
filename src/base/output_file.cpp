#include "base/output_file.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <fstream>
#include <random>

#include "base/descriptor.hpp"
#include "base/temporary_path.hpp"
#include "base/text.hpp"
#include "kernlap/error.hpp"

namespace kernlap {

void fail_to_write(const std::filesystem::path& path, std::string_view cause) {
  throw Error(fmt::format("cannot write {}: {}. Choose a file in a writable folder with free space.",
                          shell_word(path.string()), cause));
}

void replace_file(const std::filesystem::path& path, const std::function<void(const std::filesystem::path&)>& write) {
  const TemporaryPath draft(path.parent_path() / fmt::format(".kernlap-{:08x}", std::random_device{}()));
  if (!Descriptor(draft.path().c_str(), O_WRONLY | O_CREAT | O_EXCL)) fail_to_write(path, describe_errno(errno));
  write(draft.path());
  std::error_code none_yet;
  if (const auto old = std::filesystem::status(path, none_yet); is_regular_file(old))
    std::filesystem::permissions(draft.path(), old.permissions(), none_yet);
  if (std::rename(draft.path().c_str(), path.c_str()) != 0) fail_to_write(path, describe_errno(errno));
}

void refuse_to_replace_input(const std::filesystem::path& output, const std::filesystem::path& input) {
  if (std::error_code absent; std::filesystem::equivalent(output, input, absent)) {
    throw Error(fmt::format("writing {} would replace one of this command's own inputs. Choose another place for it.",
                            shell_word(output.string())));
  }
}

void write_file(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write) {
  replace_file(path, [&](const std::filesystem::path& draft) {
    std::ofstream out;
    {
      const StandardDescriptorGuard guard;
      out.open(draft, std::ios::binary);
    }
    write(out);
    out.close();
    if (!out.good()) fail_to_write(path, describe_errno(errno));
  });
}

}  // namespace kernlap
