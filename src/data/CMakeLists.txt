stoker_require(data_deflate PACKAGE libdeflate-dev HEADER libdeflate.h LIBRARY deflate)
stoker_require(data_json PACKAGE libsimdjson-dev HEADER simdjson.h LIBRARY simdjson)
stoker_require(eigen PACKAGE libeigen3-dev HEADER eigen3/Eigen/Core)  # For 16-bit floats.
stoker_require(highway PACKAGE libhwy-dev HEADER hwy/highway.h LIBRARY hwy)
stoker_require(jpeg PACKAGE libjpeg-dev HEADER jpeglib.h LIBRARY jpeg)
stoker_require(lz4 PACKAGE liblz4-dev HEADER lz4.h LIBRARY lz4)
stoker_require(rapidjson PACKAGE rapidjson-dev HEADER rapidjson/encodedstream.h)
stoker_require(sndfile PACKAGE libsndfile1-dev HEADER sndfile.h LIBRARY sndfile)
stoker_require(spng PACKAGE libspng-dev HEADER spng.h LIBRARY spng)
stoker_require(utf8proc PACKAGE libutf8proc-dev HEADER utf8proc.h LIBRARY utf8proc)
stoker_require(webp PACKAGE libwebp-dev HEADER webp/decode.h LIBRARY webp)
stoker_require(xxhash PACKAGE libxxhash-dev HEADER xxhash.h LIBRARY xxhash)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(stoker_data STATIC ${sources})
target_link_libraries(stoker_data PUBLIC stoker_base Threads::Threads deps::eigen
  deps::data_deflate deps::data_json deps::highway deps::jpeg deps::lz4 deps::sndfile deps::spng
  deps::rapidjson deps::utf8proc deps::webp deps::xxhash deps::zlib deps::zstd)
stoker_compile_by_folder(stoker_data)

# -O3 is for the loops that are left to the compiler to vectorise. The kernels are bound by memory
# and by JPEG decoding, so AVX-512 would add only compile time.
set_source_files_properties(kernels/kernels.cc kernels/colours.cc kernels/sound.cc PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS "-O3;-fno-trapping-math;-fno-math-errno;-Wno-psabi"
  COMPILE_DEFINITIONS "HWY_DISABLED_TARGETS=((HWY_AVX3*2-1)|HWY_SSSE3)")

# A fused multiply and add would round otherwise than Pillow does.
set_property(SOURCE kernels/colours.cc APPEND PROPERTY COMPILE_OPTIONS -ffp-contract=off)

include(CheckLibraryExists)
check_library_exists(${xxhash_LIBRARY} XXH3_64bits_dispatch "" STOKER_XXH_DISPATCH)
find_file(xxhash_DISPATCH_HEADER xxh_x86dispatch.h)
if(STOKER_XXH_DISPATCH AND xxhash_DISPATCH_HEADER)
  target_compile_definitions(stoker_data PRIVATE STOKER_XXH_DISPATCH)
endif()

add_subdirectory(../bindings bindings)
