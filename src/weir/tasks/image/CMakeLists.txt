find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_library(WEBP_DEMUX_LIBRARY webpdemux REQUIRED)

weir_layer(image
  PUBLIC weir_text
  PRIVATE JPEG::JPEG PNG::PNG ${WEBP_DEMUX_LIBRARY} nlohmann_json::nlohmann_json)
