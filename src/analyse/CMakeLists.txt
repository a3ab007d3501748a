add_subdirectory(timeline)

# What reports need, which the library's instruments use too.
add_library(kernlap_analysis STATIC
  account/account.cpp account/compiling.cpp account/dependencies.cpp account/hand_offs.cpp account/host_profile.cpp
  account/iterations.cpp account/loop_tally.cpp account/repeats.cpp account/run.cpp account/survey.cpp
  report/command_reports.cpp report/host_reports.cpp report/ledger.cpp report/running_sums.cpp
  report/flames.cpp report/layer_activity.cpp report/layer_folding.cpp report/memory_report.cpp report/model_report.cpp
  report/model_totals.cpp report/module_path.cpp report/names.cpp report/overview.cpp
  report/report.cpp report/scope_reports.cpp report/site_reports.cpp
  table/durations.cpp table/estimate.cpp table/table.cpp table/typical.cpp)
target_link_libraries(kernlap_analysis PUBLIC kernlap_timeline)

add_library(kernlap_answers STATIC
  compare/clocks.cpp compare/diff.cpp compare/moved_sites.cpp compare/run_summary.cpp compare/verdict.cpp
  explain/build_findings.cpp explain/critical_path.cpp explain/device_findings.cpp explain/drift.cpp explain/explain.cpp
  explain/batch_answers.cpp explain/finding_sums.cpp explain/findings.cpp explain/host_work.cpp explain/idle_evidence.cpp explain/idle_findings.cpp
  explain/kernel_findings.cpp explain/leaks.cpp
  predict/replay.cpp predict/what_if.cpp)
target_link_libraries(kernlap_answers PUBLIC kernlap_analysis)

# The answers as JSON, which the C API gives too.
add_library(kernlap_query STATIC export/json.cpp query/command_columns.cpp query/query.cpp query/words.cpp)
target_link_libraries(kernlap_query PUBLIC kernlap_answers PRIVATE nlohmann_json::nlohmann_json)

kernlap_test(analysis_test
  SOURCES account/iterations_test.cpp compare/diff_test.cpp explain/critical_path_test.cpp explain/explain_test.cpp
          explain/findings_test.cpp explain/kernel_findings_test.cpp predict/replay_test.cpp
          report/model_report_test.cpp report/model_totals_test.cpp report/module_path_test.cpp table/table_test.cpp
          table/durations_test.cpp
  LIBRARIES kernlap_answers)

if(KERNLAP_BUILD_CLI)
  add_subdirectory(export)
  add_subdirectory(live)
  add_subdirectory(symbols)
endif()
