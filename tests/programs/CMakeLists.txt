include_directories(SYSTEM ${OpenCL_INCLUDE_DIRS})
add_compile_options(-Og)

add_library(scenario_session STATIC session.cpp)
target_link_libraries(scenario_session PUBLIC OpenCL::OpenCL)
target_include_directories(scenario_session PUBLIC .)

add_executable(scenario
  answers.cpp captures.cpp commands.cpp concurrency.cpp control.cpp drivers.cpp endurance.cpp habits.cpp processes.cpp
  scenario.cpp vendors.cpp)
target_link_libraries(scenario PRIVATE scenario_session Threads::Threads)

add_executable(daemon daemon.cpp)
target_link_libraries(daemon PRIVATE OpenCL::OpenCL)

add_executable(opener opener.cpp)
target_link_libraries(opener PRIVATE ${CMAKE_DL_LIBS})

add_library(plugin MODULE plugin.cpp)
target_link_libraries(plugin PRIVATE OpenCL::OpenCL)

# It finds a loader of its own through its run path.
add_library(plugin_with_own_loader MODULE plugin.cpp)
target_link_libraries(plugin_with_own_loader PRIVATE OpenCL::OpenCL)
set_target_properties(plugin_with_own_loader PROPERTIES BUILD_RPATH ${PROJECT_BINARY_DIR}/tests/plain_loader)

add_library(other_layer MODULE other_layer.cpp)

add_executable(sealed sealed.cpp)
target_link_options(sealed PRIVATE -static)
set_target_properties(sealed PROPERTIES KERNLAP_NEVER_SANITIZE ON)

add_library(variable_plugin MODULE variable_plugin.cpp)
target_link_libraries(variable_plugin PRIVATE ${CMAKE_DL_LIBS})

# The test loader has no versions on its functions, so neither has a program that is linked with it.
add_executable(unversioned plugin.cpp unversioned.cpp)
target_link_libraries(unversioned PRIVATE plain_loader)

add_executable(newer newer.cpp)
target_link_libraries(newer PRIVATE newer_loader)

add_executable(layers layers.cpp)
target_link_libraries(layers PRIVATE kernlap OpenCL::OpenCL)

add_executable(pausing pausing.cpp)
target_link_libraries(pausing PRIVATE kernlap scenario_session)

add_executable(layers_loader_first layers.cpp)
target_link_libraries(layers_loader_first PRIVATE OpenCL::OpenCL kernlap)
