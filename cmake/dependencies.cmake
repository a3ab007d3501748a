find_package(Threads REQUIRED)
find_package(OpenCL REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(TBB 2021 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
if(KERNLAP_BUILD_CLI)
  find_package(CLI11 2 REQUIRED)
  find_package(SQLite3 REQUIRED)
  find_package(ZLIB REQUIRED)
  find_library(LIBDW_LIBRARY dw REQUIRED)
  find_library(LIBELF_LIBRARY elf REQUIRED)
endif()
if(KERNLAP_BUILD_CLI AND KERNLAP_BUILD_ONNX)
  # Debian's CMake package for it fails unless its tools are installed too.
  find_path(LIBZIP_INCLUDE_DIR zip.h REQUIRED)
  find_library(LIBZIP_LIBRARY zip REQUIRED)
endif()

# Both are used as headers alone, and Debian ships no CMake package for them.
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
if(KERNLAP_BUILD_CLI OR KERNLAP_BUILD_ONNX)
  find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
endif()

# ONNX Runtime's provider is built if its headers are found. Its library is not needed.
set(ONNXRUNTIME_INCLUDE_DIR "$ENV{ONNXRUNTIME_INCLUDE_DIR}" CACHE PATH "The headers of ONNX Runtime 1.24 or later")
if(KERNLAP_BUILD_ONNX AND NOT KERNLAP_SANITIZE)
  find_path(ONNXRUNTIME_HEADERS onnxruntime_cxx_api.h NO_CACHE CMAKE_FIND_ROOT_PATH_BOTH
            HINTS ${ONNXRUNTIME_INCLUDE_DIR} $ENV{ONNXRUNTIME_INCLUDE_DIR} PATHS $ENV{CONDA_PREFIX}/include
            PATH_SUFFIXES onnxruntime onnxruntime/core/session)
  if(ONNXRUNTIME_HEADERS)
    file(STRINGS ${ONNXRUNTIME_HEADERS}/onnxruntime_c_api.h onnxruntime_version REGEX "^#define ORT_API_VERSION ")
    string(REGEX MATCH "[0-9]+" onnxruntime_version "${onnxruntime_version}")
  endif()
  if(NOT onnxruntime_version GREATER_EQUAL 24)
    unset(ONNXRUNTIME_HEADERS)
    message(STATUS "No headers of ONNX Runtime 1.24 or later, so no provider. ONNXRUNTIME_INCLUDE_DIR can name them.")
  endif()
endif()
