# One library per folder, which links only what it may use: see docs/architecture.md.
function(stoker_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_library(stoker_${folder} STATIC ${sources})
  target_include_directories(stoker_${folder} PUBLIC . PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(stoker_${folder} PUBLIC ${ARGN})
  stoker_compile_by_folder(stoker_${folder})
endfunction()

file(GLOB hook_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/stoker/hook/*.py)
stoker_embed(${CMAKE_CURRENT_BINARY_DIR}/hook_files.inc
             ${PROJECT_SOURCE_DIR}/python/stoker/hook ${hook_files})

file(GLOB page_files CONFIGURE_DEPENDS report/html/*.js report/html/*.css report/html/*.html)
stoker_embed(${CMAKE_CURRENT_BINARY_DIR}/page_files.inc ${CMAKE_CURRENT_SOURCE_DIR}/report/html
             ${page_files})

stoker_library(base deps::fmt deps::re2)
stoker_library(model stoker_base)
find_package(Threads REQUIRED)
stoker_library(probe stoker_model deps::elf Threads::Threads ${CMAKE_DL_LIBS})
stoker_library(recording stoker_ingest deps::sqlite)
stoker_library(ingest stoker_model deps::zlib deps::simdjson deps::protozero deps::json)
stoker_library(forecast stoker_base)
stoker_library(diagnose stoker_model stoker_forecast)
stoker_library(examine stoker_recording stoker_ingest stoker_diagnose)
stoker_library(report stoker_model deps::json)
stoker_library(check stoker_probe)
stoker_library(launch stoker_probe stoker_examine stoker_report stoker_check deps::hwloc)
stoker_library(tune stoker_launch deps::toml deps::boost_math)
add_subdirectory(data)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cc)
add_executable(stoker ${cli_sources})
target_link_libraries(stoker PRIVATE stoker_tune stoker_data deps::cli11)
stoker_compile_by_folder(stoker)
target_compile_definitions(stoker PRIVATE STOKER_VERSION="${PROJECT_VERSION}")
set_target_properties(stoker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(SKBUILD)
  install(TARGETS stoker DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  install(TARGETS stoker)
endif()
