// The operators that a network may use, and their implementations.
#pragma once

#include "kernlap/operator.hpp"
#include "kernlap/queue.hpp"
#include "kernlap/scheduler.hpp"

namespace kernlap {

namespace detail {
struct RegistryContents;
}

enum class Engine : std::uint8_t { opencl, host };

/// How an implementation wants its first input and first output. channels_last applies to those of four dimensions:
/// it sees them as NxHxWxC, and the network transposes around it.
enum class Layout : std::uint8_t { row_major, channels_last };

/// Kernels for a GPU have many small work-items that share local memory. Those for a CPU have few, which use vectors.
enum class KernelForm : std::uint8_t { gpu, cpu };

/// What an OpenCL implementation does for one layer, in order. It is written when the network is compiled.
/// Only kernlap derives from it. A Step and its Memory values last only during Implementation::prepare.
class KERNLAP_API Step {
 public:
  /// Stands for a buffer that the network provides.
  struct Memory {
    std::size_t detail;

    /// It means nothing to a Queue. An Action gets the buffers that it stands for.
    operator Argument() const = delete;
  };
  using Arguments = std::vector<std::variant<Memory, Argument>>;
  /// Starts work on `queue` behind `after`, without blocking, and gives an event for all of it.
  using Action =
      std::function<Event(const Queue& queue, const std::vector<Buffer>& buffers, const Queue::Events& after)>;

  /// One way to do a whole step. Its name tells it from the others, and changes if its kernels do.
  struct Candidate {
    std::string name;
    std::function<void(Step&)> prepare;
  };

  virtual const Layer& layer() const = 0;
  virtual const Device& device() const = 0;
  virtual KernelForm form() const = 0;

  /// Any input of the layer or of one fused into it. A constant is uploaded once.
  virtual Memory read(const Value& value) = 0;
  /// Any output of the layer, or its result().
  virtual Memory write(const Value& value) = 0;
  /// Holds anything when the step begins.
  virtual Memory scratch(std::size_t bytes) = 0;

  Memory input(std::size_t index) { return read(layer().input(index)); }
  Memory result() { return write(layer().result()); }
  Memory constant(Tensor tensor) { return read({"", tensor.type(), tensor}); }

  /// Launches a kernel in each run. Its program is built once, and cached on disk.
  virtual void launch(std::string source, std::string kernel, Range range, Arguments arguments) = 0;
  /// Calls `action` in each run, with the buffers of `memory`: for another library's kernels.
  virtual void execute(std::vector<Memory> memory, Action action) = 0;
  /// Prepares the candidate that CompileOptions::tune has found fastest on this device, or else the first.
  /// Tuning calls `prepare` again, for each candidate and in the other KernelForm, and runs all of those on random
  /// inputs. It leaves out a candidate whose result differs from the other form's by more than 2e-5, or by
  /// 4e-3 if it is not float32.
  virtual void choose(const std::vector<Candidate>& candidates) = 0;

 protected:
  ~Step() = default;
};

struct Implementation {
  /// Optional. Why it cannot run a layer, or nothing if it can.
  std::function<std::string(const Layer&)> validate = {};

  /// For Engine::opencl.
  std::function<void(Step&)> prepare = {};
  /// For Engine::host: gives the outputs. It runs as a task of `scheduler`, with every input's contents known.
  std::function<std::vector<Tensor>(const Layer&, Scheduler& scheduler)> compute = {};

  /// Optional, for an elementwise layer: an OpenCL C expression in the floats x0, x1, ..., one for each input, which
  /// broadcast as in NumPy. The layer can then be fused into its producer.
  std::function<std::string(const Layer&)> formula = {};

  struct {
    bool takes_fused = false;  ///< Whether it applies Layer::detail.fused.
  } detail = {};
};

/// What became of a node.
struct LayerInfo {
  enum class Status : std::uint8_t { executed, fused, optimised_out };

  std::string name;
  std::string type;
  Status status = Status::optimised_out;
  std::string fused_into = {};
  std::vector<TensorType> inputs = {};
  std::vector<TensorType> outputs = {};

  // For an executed one.
  Engine engine = Engine::opencl;
  std::vector<std::string> kernels = {};
  std::optional<double> operations = {};  ///< Floating-point, of the node itself.
  std::size_t bytes = 0;                  ///< If it read each input and wrote each output once.
};

/// An OpenCL implementation from a formula alone, such as "x0 * x0".
KERNLAP_API Implementation elementwise(std::string formula);

/// A value: copy one, and add to it. A network keeps what it needs.
class KERNLAP_API Registry {
 public:
  struct KERNLAP_API Key {
    std::string type;
    Engine engine = Engine::opencl;
    DataType data = DataType::float32;  ///< Of the first output.
    Layout layout = Layout::row_major;

    /// "Conv (opencl, float32, row_major)".
    std::string text() const;
    friend bool operator==(const Key&, const Key&) = default;
  };

  /// Holds everything that kernlap has.
  static Registry built_in();

  /// Each throws Error, naming the type or key, if it is there already. But an operator of yours replaces a built-in
  /// one that release 1.0 lacked. It gets floats as float32 and all else as int64, unless it has a key of another type.
  Registry& add(const std::string& type, Operator meaning);
  Registry& add(const Key& key, Implementation implementation);
  /// Adds one that is tried before those with its key, which still get the layers that it declines. Nodes that
  /// are folded into constants or weights reach none.
  Registry& prefer(const Key& key, Implementation implementation);

  /// Null if there is none. It lasts until the registry is changed.
  const Operator* find(const std::string& type) const;

 private:
  friend struct detail::RegistryContents;

  std::map<std::string, Operator> operators_;
  std::vector<std::pair<Key, Implementation>> implementations_;
};

}  // namespace kernlap
