#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <chrono>
#include <random>
#include <set>

#include "weir/tables/storage/valkey_address.h"
#include "weir/tables/storage/valkey_cache.h"
#include "weir/tables/storage/valkey_format.h"
#include "weir/tables/storage/valkey_slots.h"

// What needs no server. The rest is in tests/test_valkey.py.
namespace weir::storage::valkey {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

TEST(ValkeyUrl, NamesHostsAndALogin) {
  const auto seeds = parse_url(" VALKEY://me:p%40:s@s@a.example:7000, b,[::1]:7,[::2]/0\r\n");
  ASSERT_TRUE(seeds);
  EXPECT_THAT(seeds->addresses, ElementsAre(Address{"a.example", 7000}, Address{"b", 6379},
                                            Address{"::1", 7}, Address{"::2", 6379}));
  EXPECT_EQ(seeds->login.user, "me");
  EXPECT_EQ(seeds->login.password, "p@:s@s");
  EXPECT_EQ(parse_url("h:1")->addresses.front().text(), "h:1");
  EXPECT_EQ(parse_url("redis://:x@[::1]")->addresses.front().text(), "[::1]:6379");
}

TEST(ValkeyUrl, IsRefusedWithoutBeingQuoted) {
  for (const char* url :
       {"", "valkey://", "http://:secret@h", "rediss://:secret@h", "secret@h", ":secret%@h",
        ":secret%4@h", "me:secret", ":secret@h:0", ":secret@h:65536", ":secret@h,", ":secret@h/1",
        "h?password=secret", ":secret@::1"}) {
    const auto seeds = parse_url(url);
    ASSERT_FALSE(seeds) << url;
    EXPECT_THAT(seeds.error().message, Not(HasSubstr("secret")));
  }
}

TEST(ValkeySlots, FollowTheSpecification) {
  EXPECT_EQ(slot_of("123456789"), 0x31C3);
  EXPECT_EQ(slot_of("a{123456789}{b}"), 0x31C3);
  EXPECT_NE(slot_of("{}{123456789}"), 0x31C3);
}

TEST(ValkeySlots, ARedirectMayLeaveOutItsHost) {
  const Address asked{"here", 1};
  const auto to = [&](const char* reply) {
    const auto redirect = parse_redirect(reply, asked);
    return redirect ? redirect->to.text() + (redirect->lasting ? "" : " once") : "none";
  };
  EXPECT_EQ(to("MOVED 9 there:2"), "there:2");
  EXPECT_EQ(to("ASK 9 :2"), "here:2 once");
  EXPECT_EQ(to("MOVED 9 ::1:2"), "[::1]:2");
  EXPECT_EQ(to("MOVED 9 ?:2"), "none");
  EXPECT_EQ(to("ERR there:2"), "none");
}

TEST(ValkeyReceipt, KnowsExactlyWhatItHasHadOrSaysThatItCannot) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): to be repeatable.
  std::set<std::uint64_t> had;
  std::string stored;
  for (std::uint64_t step = 0; step < 5000; ++step) {
    const std::uint64_t sequence = step + (random() % 100);
    tables::Receipt receipt = *decode_receipt(stored);
    const auto has = receipt.has(sequence);
    ASSERT_EQ(has.has_value(), had.empty() || sequence + tables::Receipt::kWindow > *had.rbegin());
    if (!has) continue;
    ASSERT_EQ(*has, !had.insert(sequence).second);
    receipt.add(sequence);
    stored = encode_receipt(receipt);
  }
}

class ValkeyCache : public ::testing::Test {
 protected:
  using Answer = Cache::Answer;
  static constexpr std::size_t kBytes = 1000;
  static constexpr std::array<float, 1> kOne{1};
  static constexpr std::array<float, 1> kTwo{2};

  const Time start = Time() + 1h;
  Cache cache{1, 1s, kBytes};
  std::array<float, 1> seen{};
};

TEST_F(ValkeyCache, AnswersUntilTheBound) {
  cache.keep(0, start, kOne);
  cache.keep(1, start, {});
  EXPECT_EQ(cache.look_up(0, start + 1s - 1ns, seen), Answer::present);
  EXPECT_EQ(seen, kOne);
  EXPECT_EQ(cache.look_up(1, start + 1s - 1ns, seen), Answer::absent);
  EXPECT_EQ(cache.look_up(0, start + 1s, seen), Answer::unknown);
  EXPECT_EQ(cache.look_up(1, start + 1s, seen), Answer::unknown);
}

TEST_F(ValkeyCache, RefusesAnAnswerThatAChangeOvertookHoweverMuchCameBetween) {
  for (tables::Key key = 100; key < 10000; key += 100) {
    const Time asked = start + std::chrono::microseconds(key);
    cache.forget(key, asked + 1ns);
    for (tables::Key other = 1; other < key / 100; ++other) cache.forget(key + other, asked + 1ns);
    cache.keep(key, asked, kOne);
    ASSERT_EQ(cache.look_up(key, asked + 2ns, seen), Answer::unknown);

    cache.keep(key, asked + 2ns, kTwo);
    ASSERT_EQ(cache.look_up(key, asked + 2ns, seen), Answer::present);
    ASSERT_EQ(seen, kTwo);
    ASSERT_LE(cache.usage().bytes, kBytes);
  }
}

}  // namespace
}  // namespace weir::storage::valkey
