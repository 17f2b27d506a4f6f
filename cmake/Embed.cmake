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

# stoker_embed_binary(USER TARGET OUTPUT) writes the bytes of TARGET's file to OUTPUT, as a list of
# numbers, before USER is compiled.
function(stoker_embed_binary user target output)
  add_custom_command(
    OUTPUT ${output}
    COMMAND sh -c "od -An -v -tu1 \"$0\" | sed 's/[0-9][0-9]*/&,/g' > \"$1\"" $<TARGET_FILE:${target}> ${output}
    DEPENDS ${target}
    VERBATIM)
  target_sources(${user} PRIVATE ${output})
endfunction()
