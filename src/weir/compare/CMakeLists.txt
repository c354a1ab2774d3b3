weir_layer(compare
  SOURCES align.cc align_modules.cc atb_execution.cc capture.cc comparison.cc difference.cc
          execution.cc locate.cc report_data.cc report_table.cc request_view.cc scope.cc
          weir_execution.cc
  PUBLIC weir_numeric
  PRIVATE weir_formats nlohmann_json::nlohmann_json
  TESTS align_test.cc comparison_test.cc difference_test.cc request_view_test.cc)
