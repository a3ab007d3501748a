set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_subdirectory(fake_driver)
add_subdirectory(library)
add_subdirectory(programs)
add_subdirectory(annotations)
add_subdirectory(stacks)
add_subdirectory(fuzz)
add_subdirectory(operators)
if(KERNLAP_BUILD_PYTHON)
  add_subdirectory(python)
endif()

# The distribution's interpreter, which has its pytest and pyopencl packages.
find_program(KERNLAP_PYTHON python3 HINTS /usr/bin REQUIRED)

file(GLOB suites CONFIGURE_DEPENDS *_test.py)
if(KERNLAP_SANITIZE)
  # Those programs and drivers are not built with the sanitizers, and Perfetto's schema is in the optimised build only.
  list(FILTER suites EXCLUDE REGEX "/(real_programs|[a-z_]*pocl|install|damage|perfetto|ranks|release)_test.py$")
else()
  add_subdirectory(network)
  add_subdirectory(release)
endif()
if(KERNLAP_SANITIZE STREQUAL thread)
  # The page is written by one thread, and the rest of this suite's time is the browser's.
  list(FILTER suites EXCLUDE REGEX "/html_test.py$")
endif()
foreach(suite ${suites})
  cmake_path(GET suite STEM name)
  add_test(NAME ${name}.py COMMAND ${KERNLAP_PYTHON} -B -m pytest -q -p no:cacheprovider ${suite})
  set_tests_properties(${name}.py PROPERTIES ENVIRONMENT
                       "KERNLAP_BUILD=${PROJECT_BINARY_DIR};KERNLAP_SANITIZE=${KERNLAP_SANITIZE}")
  if(name MATCHES "operators|real_programs|captur|replay|release") # The longest start first, or one core would be left with the last.
    set_tests_properties(${name}.py PROPERTIES COST 1000)
  endif()
  if(name MATCHES "operators|matrix_units") # One builds about a thousand programs, and the other simulates the units.
    set_tests_properties(${name}.py PROPERTIES COST 2000 TIMEOUT 900)
  endif()
endforeach()
