# The writing half goes into traced processes, so it links nothing.
add_library(kernlap_trace_writer STATIC call_folder.cpp checksum.cpp destination.cpp elf_image.cpp launcher.cpp writer.cpp)

add_library(kernlap_trace_folder STATIC folder.cpp)
target_link_libraries(kernlap_trace_folder PUBLIC kernlap_wording kernlap_trace_writer)
if(KERNLAP_RECORDER_ONLY)
  return()
endif()

add_library(kernlap_trace STATIC damage.cpp dropped.cpp live_trace.cpp reader.cpp)
target_link_libraries(kernlap_trace PUBLIC kernlap_base kernlap_trace_folder Threads::Threads)

kernlap_test(trace_test EMULATED SOURCES call_folder_test.cpp checksum_test.cpp codec_test.cpp folder_test.cpp
             launcher_test.cpp reader_test.cpp LIBRARIES kernlap_trace)

add_subdirectory(captured)
