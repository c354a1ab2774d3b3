#include "comparison.h"

#include <chrono>
#include <cmath>
#include <numeric>
#include <ranges>

namespace weir::encoder {
namespace {

double dot(std::span<const float> a, std::span<const float> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus(),
                            [](double x, double y) { return x * y; });
}

template <typename Action>
void timed(double& seconds, const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void compare_some(const Network& network, const Tokens& tokens, Pool pool,
                  const std::function<void()>& between_steps, Comparison& found) {
  const Architecture& architecture = network.files.architecture;
  Team team(1);
  const Workspace workspace(architecture, tokens.size(), kUsualBlock, team.size());
  Pass pass(network.frame, tokens, workspace, team);

  pass.embed();
  for (std::size_t i = 0; i < network.sublayers.size(); ++i) {
    between_steps();
    const Sublayer exact = network.load(i, Precision::fp32, {}, team);
    timed(found.fp32_seconds, [&] { pass.apply(exact); });
  }
  const Embeddings reference = embeddings_of(pass, tokens, pool, architecture.width);

  pass.embed();
  for (const Sublayer& sublayer : network.sublayers) {
    between_steps();
    timed(found.seconds, [&] { pass.apply(sublayer); });
  }
  found.cosines.append_range(
      cosines(reference, embeddings_of(pass, tokens, pool, architecture.width)));
}

}  // namespace

Embeddings embeddings_of(Pass& pass, const Tokens& tokens, Pool pool, std::size_t width) {
  pass.finish();
  pass.pool(pool);
  Embeddings all;
  for (const Tokens::Span& text : tokens.texts) {
    const std::size_t first = pool == Pool::each_token ? text.begin : all.size();
    std::vector<float>& embedding = all.emplace_back();
    for (std::size_t row = 0; row < (pool == Pool::each_token ? text.kept : 1); ++row) {
      embedding.append_range(std::span(pass.states()[first + row], width));
    }
  }
  return all;
}

std::vector<double> cosines(const Embeddings& a, const Embeddings& b) {
  std::vector<double> all;
  for (const auto [x, y] : std::views::zip(a, b)) {
    all.push_back(x == y ? 1 : dot(x, y) / std::sqrt(dot(x, x) * dot(y, y)));
  }
  return all;
}

Comparison compare_with_fp32(const Network& network, std::span<const Sample> texts, Pool pool,
                             const std::function<void()>& between_steps) {
  constexpr std::size_t kTokensAtOnce = 2048;
  Comparison found;
  Tokens tokens;
  for (const Sample& text : texts) {
    tokens.add(text, network.files.architecture);
    if (tokens.size() < kTokensAtOnce && &text != &texts.back()) continue;
    compare_some(network, tokens, pool, between_steps, found);
    tokens.clear();
  }
  return found;
}

}  // namespace weir::encoder
