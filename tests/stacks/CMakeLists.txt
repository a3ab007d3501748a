# As programs are shipped: optimised, and without frame pointers.
include_directories(SYSTEM ${OpenCL_INCLUDE_DIRS})
add_compile_options(-O2 -g -fomit-frame-pointer)
link_libraries(OpenCL::OpenCL)

add_executable(sites_in_c sites.c)
add_executable(sites_without_build_id sites.c)
target_link_options(sites_without_build_id PRIVATE LINKER:--build-id=none)

add_executable(sites host_work.cpp odd_stacks.cpp sites.cpp)
target_link_libraries(sites PRIVATE scenario_session Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(sites PROPERTIES UNITY_BUILD OFF)

foreach(name first second)
  add_library(${name}_plugin MODULE plugin.c)
  target_compile_definitions(${name}_plugin PRIVATE LAUNCH=launch_from_${name})
endforeach()

add_library(future_python MODULE future_python.c)

add_executable(without_perf without_perf.c)
set_target_properties(without_perf future_python PROPERTIES KERNLAP_NEVER_SANITIZE ON)
