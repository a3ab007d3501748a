add_library(kernlap_export STATIC
  chrome.cpp counters.cpp csv.cpp explain_text.cpp flame_files.cpp html.cpp layer_text.cpp model_text.cpp
  page_histograms.cpp page_json.cpp page_timeline.cpp metrics.cpp perfetto.cpp sqlite.cpp sqlite_rows.cpp
  terminal.cpp tracks.cpp)
target_include_directories(kernlap_export SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(kernlap_export PUBLIC kernlap_query PRIVATE nlohmann_json::nlohmann_json SQLite::SQLite3 ZLIB::ZLIB)
kernlap_embed(kernlap_export schema.sql)
add_subdirectory(page)

kernlap_test(export_test
  SOURCES model_text_test.cpp page_timeline_test.cpp terminal_test.cpp
  LIBRARIES kernlap_export nlohmann_json::nlohmann_json)
