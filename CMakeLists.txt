cmake_minimum_required(VERSION 3.22)
project(stoker VERSION 0.1.0 LANGUAGES C CXX)

option(STOKER_TESTS "Build the C++ tests, and treat warnings as errors" OFF)
set(STOKER_SANITIZE "" CACHE STRING "The value of -fsanitize, for `make fuzz` and `make test-threads`")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options(-Wno-restrict)  # GCC 12 sees overlaps in std::string that are not there.
  add_compile_options(-Wno-maybe-uninitialized)  # And values in std::variant that are not there.
endif()
if(STOKER_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=${STOKER_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${STOKER_SANITIZE})
elseif(STOKER_TESTS)
  add_compile_options(-Werror)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)
include(cmake/Unity.cmake)
add_subdirectory(src)

if(STOKER_TESTS)
  add_subdirectory(tests)
endif()
