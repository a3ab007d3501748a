include_directories(SYSTEM ${OpenCL_INCLUDE_DIRS})
add_compile_options(-Og)

add_library(scenario_session STATIC session.cpp)
target_link_libraries(scenario_session PUBLIC OpenCL::OpenCL)
target_include_directories(scenario_session PUBLIC .)

add_executable(scenario answers.cpp commands.cpp concurrency.cpp processes.cpp scenario.cpp)
target_link_libraries(scenario PRIVATE scenario_session Threads::Threads)

add_executable(opener opener.cpp)
target_link_libraries(opener PRIVATE ${CMAKE_DL_LIBS})

add_library(plugin MODULE plugin.cpp)
target_link_libraries(plugin PRIVATE OpenCL::OpenCL)

# It finds a loader of its own through its run path.
add_library(plugin_with_own_loader MODULE plugin.cpp)
target_link_libraries(plugin_with_own_loader PRIVATE plain_loader)

add_library(other_layer MODULE other_layer.cpp)

add_executable(sealed sealed.cpp)
target_link_options(sealed PRIVATE -static)
set_target_properties(sealed PROPERTIES KERNLAP_NEVER_SANITIZE ON)
