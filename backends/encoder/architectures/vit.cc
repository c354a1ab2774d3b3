#include "pre_norm.h"

namespace weir::encoder {

Architecture vit(const Source& source) {
  const LayerSizes sizes = LayerSizes::read(source, 1);
  source.config.expect("head_dim", sizes.width / sizes.heads);
  const PatchesSpec patches = vit_patches(source, sizes.width, 16);
  Architecture model{.width = sizes.width,
                     .max_length = 1 + patches.count(),
                     .embeddings = patches,
                     .sublayers = pre_norm_layers(source.base, sizes,
                                                  {.query = "attention.attention.query",
                                                   .key = "attention.attention.key",
                                                   .value = "attention.attention.value",
                                                   .attention = "attention.attention.context",
                                                   .attention_norm = "layernorm_before",
                                                   .norm = "layernorm_after"},
                                                  source.config.flag("qkv_bias", true)),
                     .final_norm = {source.base + "layernorm", sizes.epsilon}};
  if (source.task == Task::classify) {
    model.head = {.pool = Pool::picked, .classifier = source.classifier(sizes.width)};
  }
  return model;
}

}  // namespace weir::encoder
