#pragma once

#include <array>
#include <string_view>

namespace weir {

// One of transformers' image processors.
struct ProcessorClass {
  std::string_view name;      // Without "ImageProcessor".
  std::string_view families;  // The model types that have it if no file says, each between spaces.
  std::string_view defaults;  // JSON.
};

// What each has unless its own defaults say otherwise.
inline constexpr std::string_view kCommonDefaults = R"({
    "do_resize": true, "do_rescale": true, "do_normalize": true, "do_center_crop": false,
    "default_to_square": true, "resample": 3, "image_mean": 0.5, "image_std": 0.5})";
inline constexpr std::string_view kClipDefaults = R"({
    "size": 224, "default_to_square": false, "crop_size": 224, "do_center_crop": true,
    "do_convert_rgb": true, "image_mean": [0.48145466, 0.4578275, 0.40821073],
    "image_std": [0.26862954, 0.26130258, 0.27577711]})";
inline constexpr std::string_view kMobileNetDefaults = R"({
    "size": 256, "default_to_square": false, "crop_size": 224, "do_center_crop": true,
    "resample": 2})";

inline constexpr auto kProcessorClasses = std::to_array<ProcessorClass>({
    {"ViT", " vit swin swinv2 vit_mae vit_msn ", R"({"size": 224, "resample": 2})"},
    {"Beit", " beit data2vec-vision ", R"({"size": 224, "crop_size": 224})"},
    {"DeiT", " deit ", R"({"size": 256, "crop_size": 224, "do_center_crop": true})"},
    {"Siglip", " siglip ",
     R"({"default_to_square": false, "size": {"height": 224, "width": 224},
         "do_convert_rgb": true})"},
    {"ConvNext", " convnext convnextv2 cvt regnet resnet ",
     R"({"size": 384, "default_to_square": false, "crop_pct": 0.875})"},
    {"MobileNetV1", " mobilenet_v1 ", kMobileNetDefaults},
    {"MobileNetV2", " mobilenet_v2 ", kMobileNetDefaults},
    {"CLIP", " clip clip_vision_model ", kClipDefaults},
    {"Bit", " bit dinov2 ", kClipDefaults},
});

}  // namespace weir
