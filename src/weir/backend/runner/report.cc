#include "weir/backend/runner/report.h"

#include "weir/base/log.h"

namespace weir::runner {
namespace {

template <typename T>
Result<T> ask_device(Channel& channel, Message question, std::size_t position) {
  channel.signal({question, position});
  const auto header = channel.await();
  if (!header) return fail(Code::internal, "its runner has ended");
  if (header->message == Message::done) return channel.read<T>(*header);
  WEIR_LET(Error error, channel.read<Error>(*header));
  return std::unexpected(std::move(error));
}

}  // namespace

Status send_operator(Channel& channel, const Operator& ran) {
  std::vector<Operand> operands = ran.inputs;
  operands.append_range(ran.outputs);
  Report report{ran.path, ran.type, ran.parameters, ran.inputs.size()};
  for (const auto& [name, array, constant, device] : operands) {
    report.arrays.emplace_back(name, constant, array.dtype(), array.shape(),
                               device ? std::nullopt : std::optional(array));
  }
  WEIR_TRY(channel.send(Message::ran, report));
  for (auto asked = channel.await(); asked && asked->message != Message::resume;
       asked = channel.await()) {
    const OnDevice device = operands.at(asked->size).device.value_or(OnDevice());
    asked->message == Message::fetch ? channel.reply(device.fetch())
                                     : channel.reply(device.summarize());
  }
  return {};
}

Status receive_operator(Channel& channel, Channel::Header header, const Tap& tap) {
  WEIR_LET(Report report, channel.read<Report>(header));
  if (report.path.empty()) return fail(Code::internal, "a twin reported an operator with no path");
  Operator ran{std::move(report.path), std::move(report.type), std::move(report.parameters)};
  for (std::size_t i = 0; auto& [name, constant, dtype, shape, content] : report.arrays) {
    Operand operand{std::move(name), content.value_or(Tensor(dtype, shape, nullptr, nullptr)),
                    constant};
    if (!content) {
      operand.device = {
          [&channel, i] { return ask_device<Summary>(channel, Message::summarize, i); },
          [&channel, i] { return ask_device<Tensor>(channel, Message::fetch, i); }};
    }
    (i++ < report.inputs ? ran.inputs : ran.outputs).push_back(std::move(operand));
  }
  try {
    tap(std::move(ran));
  } catch (const std::exception& failure) {
    log::warning("the probe missed an operator: {}", failure.what());
  }
  channel.signal({Message::resume});
  return {};
}

}  // namespace weir::runner
