# stoker_require(NAME PACKAGE debian-package HEADER header [LIBRARY library])
# defines the target deps::NAME, or stops with the command that installs the library.
function(stoker_require name)
  cmake_parse_arguments(ARG "" "PACKAGE;HEADER;LIBRARY" "" ${ARGN})
  find_path(${name}_INCLUDE ${ARG_HEADER})
  if(ARG_LIBRARY)
    find_library(${name}_LIBRARY ${ARG_LIBRARY})
  endif()
  if(NOT ${name}_INCLUDE OR (ARG_LIBRARY AND NOT ${name}_LIBRARY))
    message(FATAL_ERROR
      " Stoker needs the ${name} library. On Debian or Ubuntu, install it with:\n"
      "   sudo apt-get install ${ARG_PACKAGE}\n"
      " or install everything Stoker needs with scripts/install-system-packages")
  endif()
  add_library(deps::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(deps::${name} SYSTEM INTERFACE ${${name}_INCLUDE})
  if(ARG_LIBRARY)
    target_link_libraries(deps::${name} INTERFACE ${${name}_LIBRARY})
  endif()
endfunction()

stoker_require(fmt PACKAGE libfmt-dev HEADER fmt/core.h LIBRARY fmt)
stoker_require(cli11 PACKAGE libcli11-dev HEADER CLI/CLI.hpp)
stoker_require(json PACKAGE nlohmann-json3-dev HEADER nlohmann/json.hpp)
stoker_require(sqlite PACKAGE libsqlite3-dev HEADER sqlite3.h LIBRARY sqlite3)
stoker_require(elf PACKAGE libelf-dev HEADER gelf.h LIBRARY elf)
stoker_require(re2 PACKAGE libre2-dev HEADER re2/re2.h LIBRARY re2)

if(STOKER_TESTS)
  stoker_require(gtest PACKAGE libgtest-dev HEADER gtest/gtest.h LIBRARY gtest)
  stoker_require(gtest_main PACKAGE libgtest-dev HEADER gtest/gtest.h LIBRARY gtest_main)
endif()
