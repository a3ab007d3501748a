# The recorder uses this half, so it links nothing.
add_library(kernlap_captured STATIC contents.cpp includes.cpp launch.cpp)
target_include_directories(kernlap_captured SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(kernlap_captured PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(kernlap_captured PRIVATE -ffunction-sections)

add_library(kernlap_captured_reader STATIC shelf.cpp)
target_link_libraries(kernlap_captured_reader PUBLIC kernlap_captured kernlap_base)
