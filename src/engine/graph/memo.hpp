// What is worked out from weights, such as their copies on a device, shared among all the plans of a network.
#pragma once

#include <functional>
#include <mutex>
#include <unordered_map>

#include "kernlap/tensor.hpp"

namespace kernlap::graph {

/// Thread-safe. It remembers a result only while somebody holds it.
class Memo {
 public:
  using Held = std::vector<std::shared_ptr<const void>>;

  /// What `make` gives, now or when it was called for the same `how` and `sources`. Adds its holder to `held`.
  template <class Make>
  auto get(std::string how, const std::vector<Tensor>& sources, Held& held, Make make) {
    using Entry = std::pair<std::vector<Tensor>, decltype(make())>;  // No other tensor can get the sources' addresses.
    held.push_back(find(std::move(how), sources, [&] { return std::make_shared<const Entry>(sources, make()); }));
    return static_cast<const Entry*>(held.back().get())->second;
  }

 private:
  std::shared_ptr<const void> find(std::string key, const std::vector<Tensor>& sources,
                                   const std::function<std::shared_ptr<const void>()>& make);

  std::mutex mutex_;
  std::unordered_map<std::string, std::weak_ptr<const void>> entries_;
  std::size_t size_when_swept_ = 0;
};

}  // namespace kernlap::graph
