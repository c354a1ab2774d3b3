#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "weir/base/instruction_sets.h"

// This must follow instruction_sets.h.
#include <hwy/targets.h>

// For tests only.
namespace weir::testing {

// Runs each test with one of the instruction sets that were built.
class OnEachTarget : public ::testing::TestWithParam<std::int64_t> {
 public:
  static auto targets() {
    std::vector<std::int64_t> built;
    for (std::int64_t rest = HWY_TARGETS; rest != 0; rest &= rest - 1) {
      built.push_back(rest & -rest);
    }
    return ::testing::ValuesIn(built);
  }

  static std::string name(const ::testing::TestParamInfo<std::int64_t>& target) {
    return hwy::TargetName(target.param);
  }

 private:
  void SetUp() override {
    if ((hwy::SupportedTargets() & GetParam()) == 0) GTEST_SKIP() << "this CPU lacks it";
    hwy::SetSupportedTargetsForTest(GetParam());
  }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

}  // namespace weir::testing
