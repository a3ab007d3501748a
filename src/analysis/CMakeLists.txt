add_library(kernlap_analysis STATIC memory_report.cpp model_report.cpp overview.cpp report.cpp scope_reports.cpp table.cpp)
target_link_libraries(kernlap_analysis PUBLIC kernlap_timeline)

kernlap_test(analysis_test SOURCES table_test.cpp LIBRARIES kernlap_analysis)
