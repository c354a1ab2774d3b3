find_package(opentelemetry-cpp CONFIG REQUIRED COMPONENTS sdk exporters_otlp_grpc exporters_otlp_http)

weir_layer(tracing
  PUBLIC weir_server
  PRIVATE opentelemetry-cpp::trace opentelemetry-cpp::otlp_grpc_exporter
          opentelemetry-cpp::otlp_http_exporter nlohmann_json::nlohmann_json)
