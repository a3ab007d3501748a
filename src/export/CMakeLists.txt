add_library(kernlap_export STATIC chrome.cpp csv.cpp json.cpp model_text.cpp perfetto.cpp terminal.cpp tracks.cpp)
target_include_directories(kernlap_export SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(kernlap_export PUBLIC kernlap_analysis PRIVATE nlohmann_json::nlohmann_json)

kernlap_test(export_test SOURCES terminal_test.cpp LIBRARIES kernlap_export)
