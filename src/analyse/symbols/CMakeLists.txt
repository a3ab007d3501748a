add_library(kernlap_symbols STATIC function_name.cpp module_names.cpp namer.cpp)
target_link_libraries(kernlap_symbols PUBLIC kernlap_timeline PRIVATE ${LIBDW_LIBRARY} ${LIBELF_LIBRARY})

kernlap_test(symbols_test ONE_THREAD SOURCES function_name_test.cpp LIBRARIES kernlap_symbols)
