# The tests themselves need no speed, and compile much faster without it.
function(stoker_test_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE stoker_test_support)
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  stoker_compile_by_folder(${name})
endfunction()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc fuzz/*targets.cc)
add_library(stoker_test_support STATIC ${support_sources})
target_include_directories(stoker_test_support PUBLIC .)
target_link_libraries(stoker_test_support PUBLIC stoker_tune stoker_data)
target_compile_definitions(stoker_test_support PUBLIC STOKER_TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
stoker_compile_by_folder(stoker_test_support)

# Other builds compile it too, so that it is linted.
add_library(libfuzzer_entry OBJECT fuzz/libfuzzer_entry.cc)
target_link_libraries(libfuzzer_entry PUBLIC stoker_test_support)
if(STOKER_SANITIZE MATCHES fuzzer)
  add_executable(stoker_fuzz)
  target_link_libraries(stoker_fuzz PRIVATE libfuzzer_entry -fsanitize=fuzzer)
  set_target_properties(stoker_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cc)
stoker_test_program(stoker_tests ${test_sources})
target_link_libraries(stoker_tests PRIVATE deps::gtest_main deps::gtest)

stoker_test_program(write_week ../bench/long/write_week.cc)
add_subdirectory(stand_ins/nvml)
