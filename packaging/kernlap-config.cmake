# Defines kernlap::kernlap, which brings OpenCL with it.
include(CMakeFindDependencyMacro)
find_dependency(OpenCL)
include("${CMAKE_CURRENT_LIST_DIR}/kernlap-targets.cmake")
