# A project outside kernlap. With KERNLAP_URL it fetches kernlap, and otherwise it finds an installed one.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

if(KERNLAP_URL)
  include(FetchContent)
  set(KERNLAP_BUILD_CLI OFF)
  set(KERNLAP_BUILD_ONNX OFF)
  FetchContent_Declare(kernlap GIT_REPOSITORY ${KERNLAP_URL} GIT_TAG main)
  FetchContent_MakeAvailable(kernlap)
else()
  find_package(kernlap 1 REQUIRED)
endif()

add_executable(engine engine.cpp)
target_link_libraries(engine PRIVATE kernlap::kernlap)
