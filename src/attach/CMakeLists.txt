kernlap_guest_library(kernlap_layer layer.map layer.cpp)
target_link_libraries(kernlap_layer PRIVATE kernlap_capture ${CMAKE_DL_LIBS})

# Loaded into every process of a run, OpenCL or not, so it is small and needs only libc. It runs while a sanitizer's
# runtime starts up, and so cannot use one.
kernlap_guest_library(kernlap_preload preload.map bindings.cpp exports.cpp symbol_lookup.cpp witness.cpp)
target_compile_options(kernlap_preload PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics)
target_link_libraries(kernlap_preload PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(kernlap_preload PROPERTIES KERNLAP_NEVER_SANITIZE ON)
# Our dlsym must end in a tail call in every build type.
set_source_files_properties(symbol_lookup.cpp PROPERTIES COMPILE_OPTIONS "-O2;-foptimize-sibling-calls")
add_dependencies(kernlap_preload kernlap_capture)
