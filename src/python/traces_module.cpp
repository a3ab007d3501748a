// kernlap._traces: reading and analysing traces, and beginning one. It needs no OpenCL.
#include <nanobind/ndarray.h>

#include "analyse/query/command_columns.hpp"
#include "analyse/query/query.hpp"
#include "analyse/symbols/namer.hpp"
#include "python/interpreter.hpp"
#include "trace/folder.hpp"

namespace kernlap::python {
namespace {

struct Loaded {
  std::unique_ptr<const timeline::Source> source;
  std::vector<std::string> warnings;
};

Loaded load(const std::vector<nb::bytes>& paths, std::vector<std::string> own_code,
            std::vector<std::string> library_code) {
  std::vector<std::filesystem::path> folders(paths.size());
  std::ranges::transform(paths, folders.begin(), string_of);
  struct Interrupted {};
  try {
    WithoutGil released;
    const auto check = [&](double) {
      if (released.is_interrupted()) throw Interrupted();
    };
    auto source = std::make_unique<const timeline::Source>(
        folders, timeline::SourceOptions{{{.own_code = std::move(own_code), .library_code = std::move(library_code)},
                                          symbols::make_namer()}});
    const analysis::Survey survey(*source, {}, check);
    survey.for_each([](const analysis::Run&) {});
    return {std::move(source), survey.warnings()};
  } catch (const Interrupted&) {
    throw nb::python_error();
  }
}

template <class Ask>
auto answered(Ask ask) {
  const WithoutGil released;
  query::Answer answer = ask();
  return std::pair(std::move(answer.json), std::move(answer.columns));
}

nb::list texts_of(const std::vector<std::string>& strings) {
  nb::list texts;
  for (const std::string& string : strings) texts.append(text_of(string));
  return texts;
}

nb::list commands_of(const Loaded& trace) {
  using Values = std::vector<std::int64_t>;
  std::vector<query::CommandColumn> columns = [&] {
    const WithoutGil released;
    return query::command_columns(*trace.source);
  }();
  nb::list result;
  for (query::CommandColumn& column : columns) {
    auto* values = new Values(std::move(column.values));
    const nb::capsule owner(values, [](void* kept) noexcept { delete static_cast<Values*>(kept); });
    result.append(nb::make_tuple(column.key,
                                 nb::ndarray<nb::numpy, std::int64_t>(values->data(), {values->size()}, owner),
                                 column.texts ? nb::object(texts_of(*column.texts)) : nb::none()));
  }
  return result;
}

std::vector<const timeline::Source*> sources_of(const std::vector<const Loaded*>& traces) {
  std::vector<const timeline::Source*> sources(traces.size());
  std::ranges::transform(traces, sources.begin(), [](const Loaded* trace) { return trace->source.get(); });
  return sources;
}

void define(nb::module_& module) {
  translate_errors();
  module.attr("__version__") = KERNLAP_VERSION;
  module.attr("HAS_PROVIDER") = KERNLAP_HAS_PROVIDER != 0;
  module.attr("UNKNOWN") = query::CommandColumn::kUnknown;
  nb::class_<Loaded>(module, "Loaded")
      .def("warnings", [](const Loaded& trace) { return texts_of(trace.warnings); })
      .def("commands", commands_of)
      .def("report",
           [](const Loaded& trace, const Options::Pairs& options) {
             return answered([&] { return query::report(*trace.source, options); });
           })
      .def("explain", [](const Loaded& trace, const Options::Pairs& options) {
        return answered([&] { return query::explain(*trace.source, options); });
      });
  module.def("load", load);
  module.def("diff", [](const std::vector<const Loaded*>& before, const std::vector<const Loaded*>& after,
                        const Options::Pairs& options) {
    return answered([&] { return query::diff(sources_of(before), sources_of(after), options); });
  });
  nb::class_<trace::Claim>(module, "Claim")
      .def("folder", [](const trace::Claim& claim) { return nb::bytes(claim.destination().folder.c_str()); })
      .def("prefix", [](const trace::Claim& claim) { return claim.destination().prefix; });
  module.def("claim",
             [](const nb::bytes& folder, bool replace) { return trace::Claim::take(string_of(folder), {}, replace); });
}

}  // namespace
}  // namespace kernlap::python

NB_MODULE(_traces, module) { kernlap::python::define(module); }
