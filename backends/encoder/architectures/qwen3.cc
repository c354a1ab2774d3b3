#include "decoder.h"

namespace weir::encoder {

Architecture qwen3(const Source& source) {
  const Config& config = source.config;
  config.expect("is_causal", true);
  const bool windows = config.flag("use_sliding_window", false);
  const auto finish = [&](std::size_t layer, AttentionSpec& attention) {
    attention.causal = true;
    attention.rotary =
        read_rotary(rope_of(config), config.number("rope_theta", 10'000), attention.depth);
    if (windows && source.slides(layer, layer >= config.index("max_window_layers", 28, 256))) {
      attention.window = config.size("sliding_window", 4096, 1 << 20) - 1;
    }
  };
  return decoder(source,
                 DecoderSizes{151'936, 4096, 22'016, 32, 32, 32, 128, 32'768}.or_as_in(source),
                 {.norm = NormSpec::Kind::rms,
                  .activation = source.activation("hidden_act", "silu"),
                  .finish_attention = finish});
}

}  // namespace weir::encoder
