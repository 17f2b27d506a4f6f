option(STOKER_UNITY "Compile each folder as one unit; turn it off for quick rebuilds" ON)

# Most of the time of the compiler and of clang-tidy goes to library headers, and this reads them
# once per folder. So the files of one folder may not reuse a name, even in unnamed namespaces.
function(stoker_compile_by_folder target)
  if(NOT STOKER_UNITY)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    get_filename_component(folder ${source} DIRECTORY)
    get_filename_component(folder ${folder} NAME)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
endfunction()
