file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cc)
add_executable(stoker_tests ${test_sources})
target_include_directories(stoker_tests PRIVATE .)
target_link_libraries(stoker_tests PRIVATE stoker_launch deps::gtest_main deps::gtest)
stoker_compile_by_folder(stoker_tests)
target_link_libraries(stoker_tests PRIVATE stoker_data)
# The tests themselves need no speed, and compile much faster without it.
target_compile_options(stoker_tests PRIVATE -O0)
set_target_properties(stoker_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
