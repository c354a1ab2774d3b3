find_program(CARGO cargo REQUIRED)
find_program(RUSTC rustc REQUIRED)

# The sanitizers can't instrument it, so every build tree shares the one archive.
set(output ${PROJECT_SOURCE_DIR}/build/cargo)
set(archive ${output}/release/libweir_tokenizers.a)
add_custom_command(
  OUTPUT ${archive}
  COMMAND ${CMAKE_COMMAND} -E env --unset=CARGO_BUILD_TARGET --unset=CARGO_ENCODED_RUSTFLAGS
          RUSTC=${RUSTC} CC=${CMAKE_C_COMPILER} AR=${CMAKE_AR}
          "RUSTFLAGS=-C linker=${CMAKE_C_COMPILER}"
          ${CARGO} build --quiet --release --target-dir ${output}
  COMMAND ${CMAKE_COMMAND} -E touch ${archive}
  DEPENDS Cargo.toml chat.rs config.rs decode.rs lib.rs vocabulary.rs
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Building Hugging Face's tokenizers"
  VERBATIM)

add_library(weir_tokenizers INTERFACE ${archive})
target_link_libraries(weir_tokenizers INTERFACE ${archive} Threads::Threads ${CMAKE_DL_LIBS} m)
# Keeps the unused parts of the archive out, and its symbols private. Clang's sanitizers are
# archives too, whose malloc must stay public.
target_link_options(weir_tokenizers INTERFACE LINKER:--gc-sections
                    "$<$<CXX_COMPILER_ID:GNU>:LINKER:--exclude-libs,ALL>")
