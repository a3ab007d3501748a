#include "record/annotate/opencv.hpp"

#include <utility>

#include "record/annotate/guest.hpp"
#include "record/annotate/names.hpp"
#include "record/annotate/ranges.hpp"

namespace kernlap::annotate {
namespace {

struct OpencvThread {
  unsigned depth = 0;
  bool in_function = false;  ///< Whether the outermost function is a scope.
  unsigned layer_depth = 0;  ///< Of the function that named the open layer; 0 if there is none.
};
constinit thread_local OpencvThread opencv_thread;

constexpr char kOpencvDomain = 0;
constexpr RangeKey kOpencvKey{.domain = &kOpencvDomain};

/// "cv::dnn::Net::forward" for "cv::Mat cv::dnn::dnn4_v20211220::Net::forward(const cv::String&)".
std::string short_name(std::string_view function) {
  if (const std::size_t arguments = function.find('('); arguments != std::string_view::npos) {
    function = function.substr(0, arguments);
    function.remove_prefix(function.rfind(' ') + 1);
  }
  std::string name(function);
  const std::size_t version = name.find("::dnn4_v");
  if (version != std::string::npos) name.erase(version, name.find("::", version + 2) - version);
  return name;
}

/// These are outermost only because their callers are not traced, and would crowd a report.
bool is_housekeeping(std::string_view name) {
  return name.starts_with("cv::utils::") || name.starts_with("cv::Algorithm::") ||
         name.find("::detail::") != std::string_view::npos || name.find("::Impl::") != std::string_view::npos;
}

}  // namespace
}  // namespace kernlap::annotate

using namespace kernlap::annotate;

bool kernlap_annotate_wants_opencv() noexcept { return start_if_wanted("opencv"); }

void kernlap_annotate_opencv_enter(const char* function) noexcept {
  if (++opencv_thread.depth > 1) return;
  quietly([&] {
    const std::string name = short_name(view_of(function));
    opencv_thread.in_function = !is_housekeeping(name);
    if (opencv_thread.in_function) begin_range(kOpencvKey, name, Owner::runtime);
  });
}

void kernlap_annotate_opencv_layer(const char* name, std::size_t size) noexcept {
  // A layer that falls back to the CPU gives its name twice.
  if (opencv_thread.depth == 0 || opencv_thread.layer_depth != 0 || size == 0) return;
  std::string_view layer(name, size);
  // The importer puts "onnx_node!" before a node's name, and "onnx_node_output_0!" before a nameless node's output.
  if (layer.starts_with("onnx_node")) layer.remove_prefix(layer.find('!') + 1);
  opencv_thread.layer_depth = opencv_thread.depth;
  begin_range(kOpencvKey, layer, Owner::runtime);
}

void kernlap_annotate_opencv_leave() noexcept {
  OpencvThread& thread = opencv_thread;
  if (thread.depth == 0) return;
  if (thread.layer_depth == thread.depth) {
    thread.layer_depth = 0;
    end_range(kOpencvKey);
  }
  if (--thread.depth == 0 && std::exchange(thread.in_function, false)) end_range(kOpencvKey);
}
