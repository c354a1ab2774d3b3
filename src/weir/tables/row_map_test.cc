#include "weir/tables/row_map.h"

#include <numeric>
#include <random>

#include "weir/tables/testing.h"

namespace weir::testing {
namespace {

TEST(RowMap, AgreesWithAnOrdinaryMapAsItGrowsAndShrinks) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): to be repeatable.
  Keys keys(700);
  std::iota(keys.begin(), keys.end(), UINT64_MAX - 350);  // It wraps through 0.
  tables::RowMap map(2);
  std::map<tables::Key, Floats> expected;
  for (const unsigned erasing_percent : {10, 50, 100, 0, 90}) {
    for (int i = 0; i < 3000; ++i) {
      const tables::Key key = keys[random() % keys.size()];
      must(map.fit(map.size() + 1));
      if (random() % 100 < erasing_percent) {
        map.erase(key);
        expected.erase(key);
      } else {
        map.put(key, expected[key] = {static_cast<float>(i), 1});
      }
    }
    ASSERT_EQ(map.size(), expected.size());
    std::vector<std::span<const float>> rows(keys.size());
    map.find(keys, rows);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      ASSERT_EQ(Floats(rows[i].begin(), rows[i].end()),
                expected.contains(keys[i]) ? expected[keys[i]] : Floats());
    }
  }
}

TEST(RowMap, KeepsRowsOfOneFloatSmall) {
  for (std::size_t rows = 1000; rows < 1'000'000'000; rows += rows / 16) {
    EXPECT_LT(tables::RowMap(1).bytes_for(rows), 23 * rows);
  }
}

}  // namespace
}  // namespace weir::testing
