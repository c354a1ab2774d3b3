# Builds with the tools and libraries in .env/native, with no environment activated.
cmake_path(SET environment NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../.env/native")
cmake_host_system_information(RESULT processor QUERY OS_PLATFORM)

set(CMAKE_C_COMPILER ${environment}/bin/${processor}-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${environment}/bin/${processor}-conda-linux-gnu-g++)
set(CMAKE_MAKE_PROGRAM ${environment}/bin/ninja CACHE FILEPATH "")
set(CMAKE_CXX_COMPILER_LAUNCHER ${environment}/bin/ccache)
set(CMAKE_PREFIX_PATH ${environment})
set(CMAKE_BUILD_RPATH ${environment}/lib)

# The packages use the system's libgcc_s, which may predate half-precision arithmetic. Naming the
# static library first links that arithmetic in, and leaves only the unwinder shared.
set(CMAKE_CXX_STANDARD_LIBRARIES -lgcc)
