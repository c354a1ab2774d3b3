#include "weir/batching/execute/execute.h"

#include <new>

#include "weir/batching/execute/gather.h"

namespace weir {

Result<Execution> execute(const Contract& contract, Worker& worker, std::span<const Slice> batch,
                          const Geometry& geometry, const std::stop_token& stop) try {
  const Time start = Clock::now();
  const std::vector<Tensor> inputs = gather(contract, batch, geometry, worker.allocator());
  const Time gathered = Clock::now();
  WEIR_LET(const auto outputs, worker.run(inputs, stop));
  const Time ran = Clock::now();
  WEIR_LET(auto answers, scatter(contract, batch, geometry, outputs));
  return Execution{
      geometry, {gathered - start, ran - gathered, Clock::now() - ran}, std::move(answers)};
} catch (const std::bad_alloc&) {
  return fail(Code::unavailable, "out of memory for a batch of {} samples", geometry.samples);
}

Result<Execution> execute(const Contract& contract, Worker& worker, std::span<const Slice> batch,
                          const std::stop_token& stop) {
  return execute(contract, worker, batch, geometry_of(contract, batch), stop);
}

Result<Answer> execute_alone(const Contract& contract, Worker& worker, Slice slice,
                             const std::stop_token& stop) {
  std::vector<Slice> blocks;
  for_each_block(slice, [&](Slice block) { blocks.push_back(block); });
  Answer answer;
  for (const Slice& block : blocks) {
    WEIR_LET(Execution execution, execute(contract, worker, {&block, 1}, stop));
    answer.push_back(std::move(execution.answers.front().front()));
  }
  return answer;
}

}  // namespace weir
