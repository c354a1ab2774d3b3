weir_layer(http
  SOURCES connection.cc infer_reply.cc infer_request.cc json_fields.cc json_tensor.cc json_text.cc
          message.cc request_parser.cc response_head.cc routes.cc server.cc text_reply.cc
          text_request.cc text_routes.cc
  PUBLIC weir_service
  PRIVATE Boost::headers simdjson::simdjson
  TESTS infer_codec_test.cc request_parser_test.cc server_test.cc)
