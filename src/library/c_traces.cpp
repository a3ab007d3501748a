#include "analyse/query/query.hpp"
#include "library/c_api.hpp"

struct kernlap_trace {  // NOLINT(readability-identifier-naming)
  explicit kernlap_trace(const std::filesystem::path& folder) : source({&folder, 1}) {
    if (source.is_small()) source.all();  // Its files may then go.
  }
  kernlap::timeline::Source source;
};

using namespace kernlap;
using namespace kernlap::c_api;

namespace {

const char* kept(query::Answer answer) {
  thread_local std::string json;
  json = std::move(answer.json);
  return json.c_str();
}

}  // namespace

kernlap_trace* kernlap_trace_load(const char* path) {
  return guarded([&] { return new kernlap_trace(given(path, "path")); });
}

void kernlap_trace_release(kernlap_trace* trace) { delete trace; }

const char* kernlap_trace_report(const kernlap_trace* trace, const kernlap_option* options, size_t count) {
  return guarded([&] { return kept(query::report(given(trace, "trace")->source, pairs_of(options, count))); });
}

const char* kernlap_trace_explain(const kernlap_trace* trace, const kernlap_option* options, size_t count) {
  return guarded([&] { return kept(query::explain(given(trace, "trace")->source, pairs_of(options, count))); });
}

const char* kernlap_trace_diff(const kernlap_trace* before, const kernlap_trace* after, const kernlap_option* options,
                               size_t count) {
  return guarded([&] {
    return kept(
        query::diff({&given(before, "before")->source}, {&given(after, "after")->source}, pairs_of(options, count)));
  });
}
