weir_layer(http
  PUBLIC weir_service
  PRIVATE Boost::headers simdjson::simdjson)
