// A network as other languages use it: every run names all its inputs, and the first one compiles it.
#pragma once

#include <mutex>

#include "base/options.hpp"
#include "kernlap/network.hpp"
#include "kernlap/queue.hpp"

namespace kernlap::session {

/// One context for each device, so that buffers can go from network to network. `choice` is as for Device::select.
Device shared_device(std::string_view choice);

/// Whether this is the child of a fork, made after a session had used OpenCL. Drivers' threads do not survive that, so
/// the child must neither use what it inherited nor release it.
bool is_forked();
void refuse_if_forked();

/// The keys of a session's options.
inline const std::vector<std::string> kOptionKeys{"device", "precision", "tune"};

/// In a buffer, or else on the host. The host's bytes are copied before a call returns.
struct Input {
  std::string name;
  TensorType type;
  const void* host = nullptr;
  Buffer buffer = {};
};

/// Thread-safe. Outputs have the graph's own types. Failures throw Error.
class Session {
 public:
  /// `optional_inputs` are constants of the graph that a run may replace.
  Session(Graph graph, std::vector<Graph::Input> optional_inputs, Device device, const Options& options);

  const Graph& graph() const { return graph_; }
  const Device& device() const { return device_; }
  /// Those that have come up since the last call.
  std::vector<std::string> take_warnings();

  /// Compiles for these inputs, unless that has been done. It asks `is_cancelled` now and then, on any thread.
  Network prepare(std::span<const Input> inputs, const Event& after = {},
                  const std::function<bool()>& is_cancelled = {});
  Run run(std::span<const Input> inputs, const Event& after = {});
  /// Waits for the output first.
  void read(const Run::Output& output, std::span<std::byte> target) const;

 private:
  std::set<std::string> optional_among(std::span<const Input> inputs) const;
  Network compile(const Graph& graph, std::span<const Input> inputs, const Event& after, CompileOptions options) const;

  Graph graph_;
  const std::vector<Graph::Input> optional_inputs_;
  const Device device_;
  const Queue queue_;
  const bool tunes_;

  std::timed_mutex compile_mutex_;
  std::map<std::set<std::string>, Network> networks_;  ///< By the optional inputs that are given.
  std::vector<std::string> warnings_;
  std::recursive_mutex bind_mutex_;  ///< Starting a run may run handlers, which may start another.
};

}  // namespace kernlap::session
