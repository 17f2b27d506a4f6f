# stoker_embed(OUTPUT BASE FILES...) writes OUTPUT, a list of {"name", "text"} initialisers, so that
# the executable carries these text files and needs nothing beside it.
function(stoker_embed output base)
  set(entries "")
  foreach(path ${ARGN})
    file(READ ${path} text)
    file(RELATIVE_PATH name ${base} ${path})
    string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(WRITE ${output}.new "${entries}")
  file(COPY_FILE ${output}.new ${output} ONLY_IF_DIFFERENT)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
endfunction()
