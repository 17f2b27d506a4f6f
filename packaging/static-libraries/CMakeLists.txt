# The C++ libraries, and those that conda-forge lacks, from the system's source packages. They are
# linked statically, so that the wheel brings no second libstdc++ into PyTorch's process.
cmake_minimum_required(VERSION 3.22)
project(static_libraries LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-O2 -DNDEBUG -w)

function(static_library name package includes)
  file(GLOB root LIST_DIRECTORIES true ${SOURCES}/${package}-*)
  list(TRANSFORM ARGN PREPEND ${root}/)
  file(GLOB sources ${ARGN})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PRIVATE ${root} ${root}/src ${root}/${includes})
  install(TARGETS ${name} DESTINATION lib)
endfunction()

static_library(fmt fmtlib include src/format.cc)
static_library(hwy highway . hwy/aligned_allocator.cc hwy/per_target.cc hwy/print.cc hwy/targets.cc)
static_library(re2 re2 . re2/*.cc util/rune.cc util/strutil.cc)
# Debian generates these tables as it builds. They hold no code, so its own objects will do.
set(tables perl_groups.o unicode_casefold.o unicode_groups.o)
add_custom_command(OUTPUT ${tables} COMMAND ar x /usr/lib/x86_64-linux-gnu/libre2.a ${tables})
target_sources(re2 PRIVATE ${tables})
static_library(simdjson simdjson include src/simdjson.cpp)
static_library(spng libspng spng spng/spng.c)
static_library(xxhash xxhash . xxhash.c xxh_x86dispatch.c)

# Its headers hold all of it.
file(CONFIGURE OUTPUT toml.cc CONTENT "#include <toml++/toml.h>\n")
add_library(tomlplusplus STATIC toml.cc)
target_compile_definitions(tomlplusplus PRIVATE TOML_HEADER_ONLY=0 TOML_IMPLEMENTATION)
target_include_directories(tomlplusplus PRIVATE ${CMAKE_INSTALL_PREFIX}/include)
install(TARGETS tomlplusplus DESTINATION lib)
