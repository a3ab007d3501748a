// The files of this process's captures. Everything begins as a draft, and only what a capture uses is published.
#pragma once

#include <span>
#include <stdexcept>

#include "trace/captured/launch.hpp"

namespace kernlap::capture::lift {

/// A launch cannot be captured. The message follows "because".
class Skip : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A file whose disk blocks are reserved, so that writing to a mapping of it cannot fail. It throws Skip, and keeps no
/// descriptor open, since a program may close them all.
class Draft {
 public:
  explicit Draft(std::size_t bytes);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  /// The caller gives it to unmap.
  std::span<char> map(std::size_t offset, std::size_t bytes) const;
  /// Puts it in the data folder, and gives its name there.
  std::string publish() const;
  /// Throws Skip if it holds an address inside an SVM block.
  void refuse_pointers() const;

 private:
  friend std::string keep(std::string_view contents, std::string_view ending);
  friend void write_capture(const std::string& name, const captured::Launch& launch);
  explicit Draft(std::string_view contents);

  std::string path_;
  std::size_t bytes_;
};

void unmap(std::span<char> mapping);

/// Stores code that a later capture may need, and gives the name that it would have in the data folder. Throws Skip.
std::string keep(std::string_view contents, std::string_view ending);

/// Publishes the launch's code, and writes or replaces its JSON file. Throws Skip.
void write_capture(const std::string& name, const captured::Launch& launch);
void remove_capture(const std::string& name);

/// Throws Skip if any aligned word of `bytes` is an address inside an SVM block.
void refuse_pointers_in(std::string_view bytes);

}  // namespace kernlap::capture::lift
