#include "weir/server/http/server.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "weir/base/testing.h"

namespace weir::http {
namespace {

using namespace std::chrono_literals;
using namespace weir::testing;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class Client {
 public:
  explicit Client(const Server& server) : socket_(::socket(AF_INET, SOCK_STREAM, 0)) {
    const sockaddr_in address{.sin_family = AF_INET,
                              .sin_port = htons(server.port()),
                              .sin_addr = {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  }
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() { close(socket_); }

  [[nodiscard]] const Client& send(std::string_view bytes) const {
    EXPECT_EQ(::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL), std::ssize(bytes));
    return *this;
  }

  // Reads until `ending`, or until the server closes.
  [[nodiscard]] std::string read(std::string_view ending = "\n\n\n") const {
    std::string text;
    for (char c = 0; !text.ends_with(ending) && recv(socket_, &c, 1, 0) == 1;) text += c;
    return text;
  }

 private:
  int socket_;
};

// Answers with the target and the body, from the pool.
void echo(HttpRequest request, const std::shared_ptr<Exchange>& exchange) {
  exchange->offload([request = std::move(request), exchange] {
    exchange->respond({.body = request.target + request.body + "."});
  });
}

std::unique_ptr<Server> start(decltype(Handler::answer) answer, ServerOptions options = {}) {
  options.port = 0;
  return must(Server::start(options, {std::move(answer)}));
}

TEST(Server, AnswersPipelinedRequestsInOrder) {
  const auto server = start(echo);
  const std::string replies =
      Client(*server)
          .send("GET /a HTTP/1.1\r\n\r\nHEAD /b HTTP/1.1\r\n\r\n\r\nGET /c HTTP/1.0\r\n\r\n")
          .read();
  const std::string head =
      "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 3\r\n";
  EXPECT_EQ(replies, head + "\r\n/a." + head + "\r\n" + head + "Connection: close\r\n\r\n/c.");
}

TEST(Server, InvitesTheBodyOfAClientThatWaits) {
  const auto server = start(echo);
  const Client client(*server);
  EXPECT_EQ(client.send("POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n")
                .read("\r\n\r\n"),
            "HTTP/1.1 100 Continue\r\n\r\n");
  EXPECT_THAT(client.send("hi").read("/hi."), EndsWith("/hi."));
}

TEST(Server, TellsTheHandlerOfAHangup) {
  std::shared_ptr<Exchange> held;
  std::promise<void> received;
  std::promise<void> hung_up;
  const auto server = start([&](const HttpRequest&, const std::shared_ptr<Exchange>& exchange) {
    held = exchange;
    exchange->on_hangup([&] { hung_up.set_value(); });
    received.set_value();
  });
  {
    const Client client(*server);
    std::ignore = client.send("GET / HTTP/1.1\r\n\r\n");
    received.get_future().wait();
  }
  EXPECT_EQ(hung_up.get_future().wait_for(1min), std::future_status::ready);
  held.reset();
}

TEST(Server, AnswersForAHandlerThatDoesNot) {
  const auto server =
      start([](const HttpRequest&, const std::shared_ptr<Exchange>&) { throw std::bad_alloc(); });
  EXPECT_THAT(Client(*server).send("GET / HTTP/1.0\r\n\r\n").read(), StartsWith("HTTP/1.1 500"));
}

TEST(Server, TimesOutAClientThatStalls) {
  const auto server = start(echo, {.client_timeout = 20ms});
  EXPECT_THAT(Client(*server).send("GET / HT").read(), StartsWith("HTTP/1.1 408"));
  EXPECT_THAT(Client(*server).send("POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nabc").read(),
              StartsWith("HTTP/1.1 408"));
}

TEST(Server, DeliversARefusalToAClientThatIsStillSending) {
  const auto server = start(echo, {.max_body_bytes = 10});
  EXPECT_THAT(
      Client(*server)
          .send("POST / HTTP/1.1\r\nContent-Length: 8000000\r\n\r\n" + std::string(8'000'000, 'x'))
          .read(),
      HasSubstr("limit of 10 bytes"));
}

TEST(Server, RefusesConnectionsPastItsLimit) {
  const auto server = start(echo, {.max_connections = 1});
  const Client first(*server);
  EXPECT_THAT(first.send("GET /a HTTP/1.1\r\n\r\n").read("/a."), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(Client(*server).read(), HasSubstr("limit of 1 connections"));
}

TEST(Server, SaysThatItsPortIsTaken) {
  const auto server = start(echo);
  EXPECT_THAT(error_of(Server::start({.port = server->port()}, {echo})),
              HasSubstr("already in use"));
}

TEST(Server, KeepsConcurrentClientsApart) {
  const auto server = start(echo);
  std::vector<std::jthread> threads(8);
  for (int id = 0; std::jthread& thread : threads) {
    thread = std::jthread([&server, name = ++id] {
      const Client client(*server);
      for (int i = 0; i < 50; ++i) {
        const std::string target = std::format("/{}/{}", name, i);
        EXPECT_THAT(client.send("GET " + target + " HTTP/1.1\r\n\r\n").read(target + "."),
                    EndsWith("\n" + target + "."));
      }
    });
  }
}

}  // namespace
}  // namespace weir::http
