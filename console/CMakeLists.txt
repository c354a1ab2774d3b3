# The console is built by the environment's Node.js into lib/weir/console, where the server looks.
find_program(NPM npm REQUIRED)
cmake_path(GET NPM PARENT_PATH node_folder)
set(npm ${CMAKE_COMMAND} -E env --modify PATH=path_list_prepend:${node_folder}
        WEIR_BUILD=${PROJECT_BINARY_DIR} ${NPM} --loglevel error)

set(packages ${CMAKE_CURRENT_SOURCE_DIR}/node_modules/.ready)
add_custom_command(
  OUTPUT ${packages}
  COMMAND ${npm} install
  COMMAND ${CMAKE_COMMAND} -E touch ${packages}
  DEPENDS package.json
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Installing the console's packages"
  VERBATIM)
add_custom_target(weir_console_packages DEPENDS ${packages})

set(built ${PROJECT_BINARY_DIR}/lib/weir/console)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
add_custom_command(
  OUTPUT ${built}/NOTICES.txt
  COMMAND ${npm} run build -- --logLevel warn
  DEPENDS ${packages} ${sources} index.html pack.ts tsconfig.json vite.config.ts
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Building the console"
  VERBATIM)
add_custom_target(weir_console ALL DEPENDS ${built}/NOTICES.txt)
add_dependencies(weir_console weir_console_packages)

install(DIRECTORY ${built} DESTINATION lib/weir COMPONENT server)
