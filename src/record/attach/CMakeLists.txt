# exports.cpp must be the first to include OpenCL's headers.
set(CMAKE_UNITY_BUILD OFF)

kernlap_guest_library(kernlap_layer layer.map layer.cpp)
target_link_libraries(kernlap_layer PRIVATE kernlap_capture ${CMAKE_DL_LIBS})

# Loaded into every process of a run, OpenCL or not, so it is small and needs only libc. It runs while a sanitizer's
# runtime starts up, and so cannot use one.
foreach(preload kernlap_preload kernlap_preload_unversioned)
  kernlap_guest_library(${preload} preload.map
    bindings.cpp exports.cpp first_settings.cpp newer_exports.cpp symbol_lookup.cpp witness.cpp)
  target_compile_options(${preload} PRIVATE -fno-exceptions -fno-rtti)
  target_link_libraries(${preload} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(${preload} PROPERTIES KERNLAP_NEVER_SANITIZE ON)
  add_dependencies(${preload} kernlap_capture)
endforeach()
target_compile_definitions(kernlap_preload_unversioned PRIVATE KERNLAP_UNVERSIONED)
# Our dlsym must end in a tail call in every build type.
set_source_files_properties(symbol_lookup.cpp PROPERTIES COMPILE_OPTIONS "-O2;-foptimize-sibling-calls")

# The same exports for libkernlap.so, so that its instruments see the whole process without `kernlap run`.
add_library(kernlap_interposer OBJECT EXCLUDE_FROM_ALL bindings.cpp exports.cpp)
target_include_directories(kernlap_interposer SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
