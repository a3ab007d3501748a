#include "base/mapped_file.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.hpp"
#include "base/text.hpp"
#include "kernlap/error.hpp"

namespace kernlap {

MappedFile::MappedFile(const std::filesystem::path& path) {
  const auto refuse = [&](std::string_view cause) {
    throw Error(fmt::format("cannot read {}: {}", shell_word(path.string()), cause));
  };
  const Descriptor file(path.c_str(), O_RDONLY | O_NONBLOCK);
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) refuse(describe_errno(errno));
  if (!S_ISREG(status.st_mode)) refuse(S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file");
  if (status.st_size == 0) return;
  const void* address = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (address == MAP_FAILED) refuse(describe_errno(errno));
  text_ = {static_cast<const char*>(address), static_cast<std::size_t>(status.st_size)};
}

void MappedFile::release(std::string_view part) const {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  if (part.size() < page) return;
  const std::size_t offset = (part.data() - text_.data()) / page * page;
  madvise(const_cast<char*>(text_.data()) + offset, part.size(), MADV_DONTNEED);
}

MappedFile::~MappedFile() {
  if (!text_.empty()) munmap(const_cast<char*>(text_.data()), text_.size());
}

}  // namespace kernlap
