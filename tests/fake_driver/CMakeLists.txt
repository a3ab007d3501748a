add_library(fake_driver_core STATIC commands.cpp platform.cpp resources.cpp schedule.cpp script.cpp vendors.cpp)
target_link_libraries(fake_driver_core PUBLIC Threads::Threads)
target_include_directories(fake_driver_core SYSTEM PUBLIC ${OpenCL_INCLUDE_DIRS})

add_library(fake_driver MODULE icd.cpp)
target_link_libraries(fake_driver PRIVATE fake_driver_core)
target_link_options(fake_driver PRIVATE LINKER:-z,nodelete)

add_library(plain_loader SHARED plain_loader.cpp)
target_link_libraries(plain_loader PRIVATE fake_driver_core)
target_link_options(plain_loader PRIVATE LINKER:-z,nodelete,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/plain_loader.map)
set_target_properties(plain_loader PROPERTIES OUTPUT_NAME OpenCL SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plain_loader)

add_library(mali MODULE plain_loader.cpp mali.cpp)
target_link_libraries(mali PRIVATE fake_driver_core)
target_link_options(mali PRIVATE LINKER:-z,nodelete)
set_target_properties(mali PROPERTIES UNITY_BUILD OFF)

add_library(pixel MODULE pixel.cpp)
target_link_libraries(pixel PRIVATE fake_driver_core)
target_link_options(pixel PRIVATE LINKER:-z,nodelete)

add_library(newer_loader SHARED plain_loader.cpp newer_loader.cpp)
target_link_libraries(newer_loader PRIVATE fake_driver_core)
target_link_options(newer_loader PRIVATE LINKER:-z,nodelete,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/newer_loader.map)
set_target_properties(newer_loader PROPERTIES UNITY_BUILD OFF)

add_library(look_alike MODULE look_alike.cpp)
