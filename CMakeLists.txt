cmake_minimum_required(VERSION 3.25)
project(kernlap VERSION 0.1.0 DESCRIPTION "A profiler and event runtime for OpenCL" LANGUAGES C CXX)

option(KERNLAP_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(KERNLAP_WERROR "Treat compiler warnings as errors" OFF)
set(KERNLAP_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/targets.cmake)
include(cmake/dependencies.cmake)

if(KERNLAP_BUILD_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  include(GoogleTest)
endif()

foreach(module base trace capture attach annotate timeline analysis export cli cl scope sync sched instrument graph network ops onnx
               library model)
  add_subdirectory(src/${module})
endforeach()

if(KERNLAP_BUILD_TESTS)
  add_subdirectory(tests)
endif()
if(KERNLAP_BUILD_TESTS AND NOT KERNLAP_SANITIZE)
  add_subdirectory(bench)
endif()
if((PROJECT_IS_TOP_LEVEL OR KERNLAP_BUILD_TESTS) AND NOT KERNLAP_SANITIZE)
  add_subdirectory(examples)
endif()
