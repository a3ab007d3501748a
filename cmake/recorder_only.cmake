# The whole build for KERNLAP_RECORDER_ONLY. It needs the compiler and OpenCL's headers, and not even a loader.
find_package(Threads REQUIRED)
find_path(OpenCL_INCLUDE_DIR CL/cl_icd.h REQUIRED)
set(OpenCL_INCLUDE_DIRS ${OpenCL_INCLUDE_DIR})

foreach(part base trace record cli/launch)
  add_subdirectory(src/${part})
endforeach()

kernlap_install_helpers()
install(TARGETS kernlap_recorder DESTINATION bin)
install(FILES LICENSE DESTINATION share/doc/kernlap RENAME copyright)
