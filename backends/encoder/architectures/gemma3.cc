#include <cmath>

#include "decoder.h"

namespace weir::encoder {
namespace {

// transformers 5 writes "rope_parameters", and 4 wrote the other keys.
RotarySpec gemma_rotary(const Config& config, bool local, std::size_t depth) {
  const Config ropes = config.object("rope_parameters");
  if (local) {
    return read_rotary(ropes.object("sliding_attention"),
                       config.number("rope_local_base_freq", 10'000), depth);
  }
  const Config full = ropes.object("full_attention");
  return read_rotary(config.has("rope_scaling") ? config.object("rope_scaling") : full,
                     full.number("rope_theta", config.number("rope_theta", 1e6)), depth);
}

}  // namespace

// EmbeddingGemma is this, with attention both ways.
Architecture gemma3(const Source& source) {
  const Config& config = source.config;
  const bool causal = !config.flag("use_bidirectional_attention", false);
  config.expect("is_causal", causal);
  config.expect("attn_logit_softcapping", nullptr);
  const std::size_t window = config.size("sliding_window", 4096, 1 << 20);
  const auto finish = [&](std::size_t layer, AttentionSpec& attention) {
    const bool local =
        source.slides(layer, (layer + 1) % config.size("sliding_window_pattern", 6) != 0);
    attention.causal = causal;
    attention.scale = 1 / std::sqrt(config.number("query_pre_attn_scalar", 256));
    attention.rotary = gemma_rotary(config, local, attention.depth);
    if (local) attention.window = causal ? window - 1 : window / 2;
  };
  Architecture model =
      decoder(source, DecoderSizes{262'208, 2304, 9216, 26, 8, 4, 256, 131'072}.or_as_in(source),
              {.norm = NormSpec::Kind::rms_plus_one,
               .norms_results = true,
               .activation = source.activation("hidden_activation", "gelu_pytorch_tanh"),
               .finish_attention = finish});
  model.words().words.scale = std::sqrt(static_cast<float>(model.width));
  if (source.task == Task::classify && !model.pick.id) model.pick.id = 0;
  return model;
}

}  // namespace weir::encoder
