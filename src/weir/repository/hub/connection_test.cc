#include "weir/repository/hub/connection.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <future>

#include "weir/base/testing.h"

namespace weir::hub {
namespace {

TEST(Connection, AStopEndsTheWaitForAReply) {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  ASSERT_EQ(bind(listener, reinterpret_cast<sockaddr*>(&address), size), 0);
  ASSERT_EQ(getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size), 0);
  ASSERT_EQ(listen(listener, 1), 0);
  setenv("no_proxy", "127.0.0.1", 1);

  std::stop_source stop;
  Connection connection({.endpoint = std::format("http://127.0.0.1:{}", ntohs(address.sin_port)),
                         .patience = std::chrono::hours(1)},
                        stop.get_token());
  auto reply = std::async(std::launch::async, [&] { return connection.get("/", 0, {}); });
  const int silent = accept(listener, nullptr, nullptr);
  stop.request_stop();
  EXPECT_EQ(testing::error_of(reply.get()), "the download was stopped");
  close(silent);
  close(listener);
}

}  // namespace
}  // namespace weir::hub
