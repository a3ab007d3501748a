// A graph compiled for a device.
#pragma once

#include <set>

#include "kernlap/registry.hpp"

namespace kernlap {

struct CompileOptions {
  /// For inputs with open dimensions, by an input's name, or one size by a dimension's symbol. An open first dimension
  /// is otherwise 1, with a warning. Runs may have other shapes.
  std::map<std::string, Shape> shapes = {};
  /// Inputs' contents, which give their shapes too. They are bound. Those that decide a shape are needed.
  std::map<std::string, Tensor> values = {};

  /// Whether to fold batch normalisations into weights, make one layer of patterns such as attention, and fuse
  /// elementwise layers into their producers.
  bool fuse = true;
  /// Whether to time the candidate kernels of layers that have not been tuned on this device. The results are cached
  /// on disk, and used from then on.
  bool tune = false;
  /// At most how many queues independent branches go to. With 0, a GPU's plans are timed, and the fastest is kept.
  unsigned queues = 0;
  /// By default, the device's own.
  std::optional<KernelForm> form = {};
  /// Nodes to run on the host, by name. Others go there only if no OpenCL implementation takes them.
  std::set<std::string> on_host = {};
  /// Runs host implementations, and must outlive every run. By default, the network has its own, on oneTBB. It is not
  /// shared, because the last run could then destroy a pool on one of that pool's own threads.
  Scheduler* scheduler = nullptr;

  /// Told how many of how many things of a stage, such as "Building kernels", are done. Called on any thread, but
  /// never twice at once.
  std::function<void(std::string_view stage, std::size_t done, std::size_t count)> progress = {};
};

/// One inference. Copies share it. Dropping it cancels nothing.
class KERNLAP_API Run {
 public:
  struct Output {
    std::string name;
    TensorType type;
    Buffer buffer;  ///< Only for reading. A later run may reuse it once every copy of this Run is gone.
    Event ready;
  };

  /// In the graph's order. If the network's sizes depend on data, this and output() wait until they are known, and
  /// throw Error if the run fails first.
  const std::vector<Output>& outputs() const;
  /// Throws Error if there is none of that name.
  const Output& output(std::string_view name) const;
  /// For all of its work. Its intervals, and those of an output's event, time each series of kernels on a queue from
  /// the first one's START to the last one's END.
  const Event& done() const { return done_; }

  /// Waits for an output, and copies it to the host. Throws Error if that output's event failed.
  Tensor read(std::string_view name) const;

  /// As Network::layers, for this run's shapes and branches. It waits as outputs() does.
  std::vector<LayerInfo> layers() const;

 private:
  friend class Network;
  struct Shared;
  Run() = default;

  std::vector<Output> outputs_;
  Event done_;
  std::shared_ptr<Shared> shared_;
};

/// Copies share it. Thread-safe. Runs that have begun go on after the last copy is dropped. Once moved from, it may
/// only be assigned to.
class KERNLAP_API Network {
 public:
  using Inputs = std::map<std::string, std::variant<Tensor, Buffer>>;

  /// Blocks while kernels are built. Throws Error, naming the node or tensor.
  Network(const Graph& graph, const Device& device, const CompileOptions& options = {},
          const Registry& registry = Registry::built_in());
  /// With Types::stored, outputs have the graph's own types. Inputs always do.
  Network(const Graph& graph, const Device& device, const CompileOptions& options, const Registry& registry,
          Types types);

  /// Another network with the same weights and programs, and no inputs bound. Its runs may overlap with this one's, and
  /// so may the calls that both make to your own implementations.
  Network clone() const;

  // These describe the shapes that it was compiled for. If sizes or branches depend on data, the outputs have only
  // their names, and the layers end where the first such choice is made: ask a Run.

  /// An input that decides a shape has its contents.
  const std::vector<Value>& inputs() const;
  const std::vector<Value>& outputs() const;
  /// One for each node, each after those that it depends on.
  const std::vector<LayerInfo>& layers() const;
  /// Such as an attribute that a built-in operator does not have.
  const std::vector<std::string>& warnings() const;
  unsigned queue_count() const;
  /// Weights, intermediate results and one run's outputs.
  std::size_t device_bytes() const;

  /// Gives later runs an input, by copying it to the device. Throws Error for a wrong name or type. Its open
  /// dimensions may have any size.
  void bind(std::string_view name, const Tensor& value);
  /// The same without a copy. Runs read `buffer` once their gate opens, and never write to it.
  void bind(std::string_view name, Buffer buffer, const TensorType& type);

  /// Starts a run on the inputs that are bound now, once `after` have completed, and does not wait for any of it. Runs
  /// execute one after another, in the order in which their gates open. If a gate or a layer fails, so do the run's
  /// events, and other runs go on. Each layer is a Scope inside the caller's. Throws Error if an input is not bound.
  ///
  /// `inputs` take the place of bound ones for this run alone, which is how threads that share a network give theirs.
  /// A Tensor among them is copied before this returns.
  ///
  /// The first run with new shapes is planned before this returns, which throws Error if they do not suit the graph. If
  /// sizes or branches depend on data, the thread that opens the gate waits for each such choice to be made.
  Run run(const std::vector<Event>& after = {}, const Inputs& inputs = {});

 private:
  struct Shared;
  Network() = default;

  std::shared_ptr<Shared> shared_;
};

}  // namespace kernlap
