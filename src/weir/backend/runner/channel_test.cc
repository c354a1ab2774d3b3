#include "weir/backend/runner/channel.h"

#include <atomic>
#include <thread>

#include "weir/backend/runner/report.h"
#include "weir/base/testing.h"
#include "weir/tensor/testing.h"

namespace weir::runner {
namespace {

using ::testing::ElementsAre;
using testing::floats;
using testing::must;

// Both ends of a channel, in one process.
struct Ends {
  Ends() {
    const auto control = must(socket_pair());
    server = must(Channel::open(control[0].get(), 1));
    auto received = receive_control(control[1].get());
    if (received) runner = std::move(received->second);
  }

  template <typename T>
  T pass(const T& value) {
    must(server->send(Message::load, value));
    return must(runner->read<T>(runner->await().value_or(Channel::Header())));
  }

  std::unique_ptr<Channel> server;
  std::unique_ptr<Channel> runner;
};

TEST(Channel, ListsReplaceThoseThatAStructStartsWith) {
  Load sent{.file = "m.onnx"};
  sent.options.parallelism.devices = {{Device::Type::cuda, 3}};
  sent.options.samples.emplace().texts.end_text();
  const Load got = Ends().pass(sent);
  EXPECT_EQ(got.file, "m.onnx");
  EXPECT_EQ(got.options.parallelism.devices, sent.options.parallelism.devices);
  EXPECT_THAT(got.options.samples.value_or(PrecisionSamples()).texts.offsets, ElementsAre(0, 0));
}

TEST(Channel, CarriesTensorsOfAnySizeAndStrings) {
  Ends ends;
  const std::array<std::string_view, 2> words = {"", std::string_view("a\0b", 3)};
  for (const std::int64_t size : {0, 3, 1'000'000, 5}) {
    const std::vector<double> values(static_cast<std::size_t>(size), 7);
    const auto got = ends.pass(std::vector{floats({size}, values), from_strings({2}, words)});
    EXPECT_EQ(to_doubles(got.at(0)), values);
    EXPECT_EQ(got.at(1).elements<Bytes>()[1].view(), words[1]);
  }
}

TEST(Channel, RefusesAMessageThatIsCutShortOrLongerThanItsMemory) {
  Ends ends;
  must(ends.server->send(Message::done, std::vector{floats({2}, {1, 2})}));
  Channel::Header header = ends.runner->await().value_or(Channel::Header());
  for (std::size_t size = header.size; size-- > 0;) {
    EXPECT_FALSE(ends.runner->read<std::vector<Tensor>>({Message::done, size})) << size;
  }
  header.size = std::size_t{1} << 40;
  EXPECT_FALSE(ends.runner->read<std::vector<Tensor>>(header));
}

TEST(Channel, SaysThatTheOtherEndHasGone) {
  Ends ends;
  ends.runner.reset();
  must(ends.server->send(Message::run, 1));
  EXPECT_FALSE(ends.server->await());
}

TEST(Report, LeavesATensorOnItsDeviceUntilItIsAskedFor) {
  Ends ends;
  std::atomic<int> fetches = 0;
  const OnDevice device{[] { return Summary{.nan = 2}; },
                        [&] { return ++fetches, floats({2}, {4, 5}); }};
  const Operator ran{.path = {{0, "neg", "Neg"}},
                     .type = "Neg",
                     .inputs = {{"x", floats({1}, {9})}},
                     .outputs = {{"y", Tensor(DType::fp32, {2}, nullptr, nullptr), false, device}}};
  const std::jthread twin([&] { must(send_operator(*ends.runner, ran)); });
  const auto tap = [&](const Operator& got) {
    const OnDevice far = got.outputs.at(0).device.value_or(OnDevice());
    EXPECT_EQ(must(far.summarize()).nan, 2);
    EXPECT_THAT(to_doubles(must(far.fetch())), ElementsAre(4, 5));
    EXPECT_THAT(to_doubles(got.inputs.at(0).array), ElementsAre(9));
  };
  must(receive_operator(*ends.server, ends.server->await().value_or(Channel::Header()), tap));
  EXPECT_EQ(fetches, 1);
}

}  // namespace
}  // namespace weir::runner
