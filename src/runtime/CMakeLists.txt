foreach(module cl scope sync sched instrument)
  add_subdirectory(${module})
endforeach()
