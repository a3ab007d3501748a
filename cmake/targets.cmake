# Settings that every target shares, and the functions that declare targets.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# Each target is compiled as one file, which takes a third of the time. -DCMAKE_UNITY_BUILD=OFF suits small edits better.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_CXX_FLAGS_SANITIZE "-Og -g1") # With AddressSanitizer, -O1 takes half as long again to compile.

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
                    -Wno-ignored-attributes $<$<BOOL:${KERNLAP_WERROR}>:-Werror>)
# g++ 12 and 13 raise both inside std::string and std::variant, for correct code.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
# Arm would otherwise fuse multiplications with additions, and round a report differently.
add_compile_options(-ffp-contract=off)
add_compile_definitions(CL_TARGET_OPENCL_VERSION=300 KERNLAP_VERSION="${PROJECT_VERSION}")
foreach(version 1_0 1_1 1_2 2_0 2_1 2_2)
  add_compile_definitions(CL_USE_DEPRECATED_OPENCL_${version}_APIS)
endforeach()
include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)

if(KERNLAP_SANITIZE)
  set(sanitized "$<NOT:$<BOOL:$<TARGET_PROPERTY:KERNLAP_NEVER_SANITIZE>>>")
  add_compile_options("$<${sanitized}:-fsanitize=${KERNLAP_SANITIZE};-fno-sanitize-recover=all;-fno-omit-frame-pointer>")
  add_link_options("$<${sanitized}:-fsanitize=${KERNLAP_SANITIZE}>")
endif()

# abidiff reads the public types' layouts from the debug information of the modules that define the library's exports.
function(kernlap_describe_abi)
  if(KERNLAP_TESTS_EVERYTHING)
    foreach(target ${ARGN})
      target_compile_options(${target} PRIVATE -g -fno-var-tracking -gz -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=.
                                               -fdebug-prefix-map=${PROJECT_BINARY_DIR}=build)
    endforeach()
  endif()
endfunction()

# A library or program that only kernlap loads or starts. Its folder is the same in a build and in an installation.
set(KERNLAP_HELPER_FOLDER lib/kernlap)
function(kernlap_helper name)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${KERNLAP_HELPER_FOLDER}
                                           RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${KERNLAP_HELPER_FOLDER})
  set_property(GLOBAL APPEND PROPERTY KERNLAP_HELPERS ${name})
endfunction()

function(kernlap_install_helpers)
  get_property(helpers GLOBAL PROPERTY KERNLAP_HELPERS)
  set_target_properties(${helpers} PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS ${helpers} LIBRARY DESTINATION ${KERNLAP_HELPER_FOLDER} RUNTIME DESTINATION ${KERNLAP_HELPER_FOLDER})
endfunction()

# A shared object that is loaded into other people's processes: it exports only what `exports.map` lists, is never
# unloaded, and does not depend on the host's version of libstdc++.
function(kernlap_guest_library name exports)
  add_library(${name} SHARED ${ARGN})
  kernlap_helper(${name})
  target_include_directories(${name} SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
  target_link_options(${name} PRIVATE -static-libstdc++
                      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${exports},-z,nodelete,--gc-sections,--as-needed)
  if(NOT KERNLAP_SANITIZE) # Clang leaves its sanitizers' symbols to the program.
    target_link_options(${name} PRIVATE LINKER:-z,defs)
  endif()
  set_property(TARGET ${name} APPEND PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${exports})
endfunction()

# kernlap_test(NAME [ONE_THREAD] [EMULATED] SOURCES file... [LIBRARIES target...] [PROPERTIES name value...])
# ThreadSanitizer has nothing to find in code that starts no thread, so its build leaves out a ONE_THREAD test.
# A build for another processor has only the EMULATED ones.
function(kernlap_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "ONE_THREAD;EMULATED" "" "SOURCES;LIBRARIES;PROPERTIES")
  if(NOT KERNLAP_BUILD_TESTS OR (test_ONE_THREAD AND KERNLAP_SANITIZE STREQUAL thread)
     OR (CMAKE_CROSSCOMPILING AND NOT test_EMULATED))
    return()
  endif()
  add_executable(${name} ${test_SOURCES})
  target_link_libraries(${name} PRIVATE ${test_LIBRARIES} GTest::gmock_main)
  # A test's own speed does not matter, and GoogleTest is slow to parse and to optimise.
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
                                           UNITY_BUILD ON)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES ${test_PROPERTIES})
endfunction()

# Lets the target's sources `#include "FILE.inc"` to get each text file as a string literal.
function(kernlap_embed target)
  foreach(file ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    file(CONFIGURE OUTPUT embedded/${file}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  endforeach()
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()
