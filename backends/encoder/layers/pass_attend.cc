// A pass through attention, as far as the product that follows it.

#include <algorithm>
#include <cmath>

#include "pass.h"

namespace weir::encoder {

void Pass::place_heads(const Sublayer& sublayer) {
  const auto& attention = std::get<AttentionSpec>(sublayer.spec->mix);
  if (!attention.rotary && !attention.query_norm) return;
  const std::size_t depth = attention.depth;
  const std::size_t heads = attention.heads + attention.key_heads.value_or(attention.heads);
  const float* const angles =
      attention.rotary ? frame_.angles.at(*attention.rotary).data() : nullptr;
  for_each_row(tokens_.size(), [&](std::size_t token, float*) {
    const auto place = static_cast<std::size_t>(tokens_.places[token]);
    for (std::size_t head = 0; head < heads; ++head) {  // Queries, then keys.
      float* const values = workspace_.projections()[token] + (head * depth);
      const auto& norm = head < attention.heads ? sublayer.query_norm : sublayer.key_norm;
      if (norm) norm->apply(kernels_, values, values);
      if (angles != nullptr) kernels_.rotate(values, depth / 2, angles + (place * depth));
    }
  });
}

void Pass::attend(const Sublayer& sublayer, bool only_picked) {
  const auto& attention = std::get<AttentionSpec>(sublayer.spec->mix);
  if (sublayer.before) convolve(*sublayer.before);
  for_each_block(rows_, [&](std::size_t first, std::size_t count) {
    expand(sublayer, first, count, workspace_.projections().from(first));
  });
  place_heads(sublayer);

  // The work is numbered by text, then head, then block of queries, so that neighbours share keys.
  const auto blocks_of = [&](const Tokens::Span& text) {
    return (text.end - text.begin + kernels_.panel - 1) / kernels_.panel;
  };
  std::size_t total = 0;
  for (const Tokens::Span& text : tokens_.texts) total += attention.heads * blocks_of(text);
  team_.for_each_range(total, [&](std::size_t begin, std::size_t end, std::size_t thread) {
    std::size_t start = 0;
    for (const Tokens::Span& text : tokens_.texts) {
      const std::size_t blocks = blocks_of(text);
      const std::size_t next = start + (attention.heads * blocks);
      for (std::size_t i = std::max(begin, start); i < std::min(end, next); ++i) {
        const std::size_t block = (i - start) % blocks;
        if (only_picked && block != (text.picked - text.begin) / kernels_.panel) continue;
        attend_to(sublayer, text, (i - start) / blocks, block * kernels_.panel,
                  workspace_.scratch(thread));
      }
      start = next;
    }
  });
  show(attention.name, workspace_.projections());
}

void Pass::attend_to(const Sublayer& sublayer, const Tokens::Span& text, std::size_t head,
                     std::size_t first, float* scratch) const {
  const auto& attention = std::get<AttentionSpec>(sublayer.spec->mix);
  const std::size_t depth = attention.depth;
  const std::size_t key_heads = attention.key_heads.value_or(attention.heads);
  const std::size_t key_head = attention.heads + (head * key_heads / attention.heads);
  const Rows rows = workspace_.projections().from(text.begin);
  const auto places = std::span(tokens_.places).subspan(text.begin, text.end - text.begin);
  const std::vector<float>& bias = frame_.relative_bias;
  AttentionBlock block{
      .queries = rows.from(first, head * depth),
      .keys = rows.from(0, key_head * depth),
      .values = rows.from(0, (key_head + key_heads) * depth),
      .depth = depth,
      .scale = attention.scale ? static_cast<float>(*attention.scale)
                               : 1 / std::sqrt(static_cast<float>(depth)),
      .query_places = places.subspan(first, std::min(kernels_.panel, places.size() - first)),
      .key_places = places.first(text.kept),
      .window = attention.window ? static_cast<std::int32_t>(*attention.window) : -1,
      .causal = attention.causal,
      .bias = bias.empty() ? nullptr : &bias[(head * bias.size() / attention.heads) + kBiasReach],
      .scratch = scratch};
  if (sublayer.distances) {
    block.added = sublayer.distances->scores(head, block, scratch + attention_scratch(depth));
  }
  kernels_.attend(block);
}

}  // namespace weir::encoder
