# The writing half goes into traced processes, so it links nothing.
add_library(kernlap_trace_writer STATIC call_folder.cpp checksum.cpp destination.cpp elf_image.cpp launcher.cpp writer.cpp)
target_include_directories(kernlap_trace_writer SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

add_library(kernlap_trace STATIC damage.cpp dropped.cpp folder.cpp live_trace.cpp reader.cpp)
target_link_libraries(kernlap_trace PUBLIC kernlap_base kernlap_trace_writer Threads::Threads)

kernlap_test(trace_test SOURCES call_folder_test.cpp codec_test.cpp folder_test.cpp launcher_test.cpp reader_test.cpp
             LIBRARIES kernlap_trace)

add_subdirectory(captured)
