add_subdirectory(timeline)

add_library(kernlap_analysis STATIC
  account/dependencies.cpp account/idle.cpp account/iterations.cpp
  compare/diff.cpp compare/run_summary.cpp
  explain/critical_path.cpp explain/explain.cpp explain/findings.cpp explain/leaks.cpp explain/stakes.cpp
  report/memory_report.cpp report/model_report.cpp report/names.cpp report/overview.cpp report/report.cpp
  report/scope_reports.cpp
  table/estimate.cpp table/table.cpp)
target_link_libraries(kernlap_analysis PUBLIC kernlap_timeline)

kernlap_test(analysis_test SOURCES compare/diff_test.cpp explain/explain_test.cpp table/table_test.cpp
             LIBRARIES kernlap_analysis)

if(KERNLAP_BUILD_CLI)
  add_subdirectory(export)
endif()
