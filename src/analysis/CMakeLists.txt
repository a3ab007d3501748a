add_library(kernlap_analysis STATIC
  critical_path.cpp dependencies.cpp diff.cpp estimate.cpp explain.cpp findings.cpp idle.cpp iterations.cpp leaks.cpp memory_report.cpp
  model_report.cpp names.cpp overview.cpp report.cpp run_summary.cpp scope_reports.cpp stakes.cpp table.cpp)
target_link_libraries(kernlap_analysis PUBLIC kernlap_timeline)

kernlap_test(analysis_test SOURCES diff_test.cpp explain_test.cpp table_test.cpp LIBRARIES kernlap_analysis)
