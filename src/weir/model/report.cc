#include "weir/model/report.h"

#include "weir/base/text.h"

namespace weir {

std::vector<std::size_t> BatchingReport::padded_axes(const Layout& layout) const {
  std::vector<std::size_t> axes;
  if (findings.verdict.mode != Mode::padded || layout.kind != Kind::dense) return axes;
  for (const auto [axis, length] : layout.lengths) {
    if (facts.contract.paddable[length]) axes.push_back(axis);
  }
  return axes;
}

std::string_view ModelReport::mode() const {
  return batching ? to_string(batching->findings.verdict.mode) : view->platform;
}

std::string ModelReport::reason() const {
  if (batching) return batching->findings.verdict.reason;
  if (script) return script->reason;
  return "it is an ensemble, and each step is batched in its own model: " +
         comma_list(steps, quote);
}

std::string ModelReport::summary() const {
  return batching ? std::format("batching is {}: {}", mode(), reason()) : reason();
}

BatchStatistics ModelReport::batches() const {
  if (script) return script->statistics;
  return batching ? batching->traffic.statistics
                  : BatchStatistics{.executions = requests.succeeded.count};
}

std::int64_t ModelReport::waiting() const {
  return (batching ? batching->traffic.waiting : 0) + (script ? script->waiting : 0) +
         (sequences ? sequences->waiting : 0);
}

}  // namespace weir
