#pragma once

#include "post_norm.h"

// The layers of ViT, each half of which starts with a norm. DINOv2 and CLIP only rename them.
namespace weir::encoder {

// Of the names, `attention_norm` is the one before attention, and `norm` the one after.
std::vector<SublayerSpec> pre_norm_layers(const std::string& base, const LayerSizes& sizes,
                                          const LayerNames& names, bool attention_bias = true);

// How ViT stores its embeddings, and the size of image that its positions were learned for. An
// image of `height` by `width` is what the model will take, or else one of that size.
PatchesSpec vit_patches(const Source& source, std::size_t states, std::size_t usual_patch,
                        std::optional<std::size_t> height = {},
                        std::optional<std::size_t> width = {});

}  // namespace weir::encoder
