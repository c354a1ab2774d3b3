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
  return "it is an ensemble, and each step is batched in its own model: " +
         comma_list(steps, quote);
}

std::string ModelReport::summary() const {
  return batching ? std::format("batching is {}: {}", mode(), reason()) : reason();
}

BatchStatistics ModelReport::batches() const {
  return batching ? batching->traffic.statistics
                  : BatchStatistics{.executions = requests.succeeded.count};
}

}  // namespace weir
