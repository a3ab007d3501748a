add_executable(released_program program.cpp layouts.cpp)
target_link_libraries(released_program PRIVATE kernlap)
