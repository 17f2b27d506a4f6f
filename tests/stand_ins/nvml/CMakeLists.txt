file(GLOB header_folders ${PROJECT_SOURCE_DIR}/.venv/lib/*/site-packages/nvidia/*/include)
find_path(nvml_INCLUDE nvml.h HINTS ${header_folders} /usr/local/cuda/include)
if(NOT nvml_INCLUDE)
  message(WARNING "No nvml.h, so no stand-in for NVML: run `make install-dev`")
  return()
endif()

add_library(nvidia-ml SHARED stand_in_nvml.cpp check_header.cpp)
target_include_directories(nvidia-ml SYSTEM PRIVATE ${nvml_INCLUDE})
target_include_directories(nvidia-ml PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(nvidia-ml PRIVATE -Wno-deprecated-declarations)
target_compile_definitions(nvidia-ml PRIVATE NVML_NO_UNVERSIONED_FUNC_DEFS)
set_target_properties(nvidia-ml PROPERTIES SOVERSION 1 CXX_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand_ins)
