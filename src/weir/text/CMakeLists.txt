add_subdirectory(shim)

weir_layer(text
  SOURCES heads.cc recipe.cc sequencer.cc text_model.cc tokenizer.cc wiring.cc
  PUBLIC weir_batch
  PRIVATE nlohmann_json::nlohmann_json weir_tokenizers
  TESTS heads_test.cc recipe_test.cc tokenizer_test.cc)
