find_package(Threads REQUIRED)
find_package(OpenCL REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(TBB 2021 REQUIRED)
find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(SQLite3 REQUIRED)

# Both are used as headers alone, and Debian ships no CMake package for them.
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
