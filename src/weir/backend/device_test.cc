#include "weir/backend/device.h"

#include <gtest/gtest.h>

#include "weir/base/text.h"

namespace weir {
namespace {

std::string parsed(std::string_view text) {
  const auto devices = parse_devices(text);
  return devices ? comma_list(*devices, [](Device each) { return to_string(each); }) : "refused";
}

TEST(Devices, AreReadAsPeopleTypeThem) {
  EXPECT_EQ(parsed(" CPU "), "cpu");
  EXPECT_EQ(parsed("gpu"), "cuda:0");
  EXPECT_EQ(parsed("CUDA:3"), "cuda:3");
  EXPECT_EQ(parsed("cuda:1,0"), "cuda:1, cuda:0");
  EXPECT_EQ(parsed("cuda:0, gpu:63"), "cuda:0, cuda:63");
}

TEST(Devices, MustBeOfOneKindAndDiffer) {
  for (const char* text : {"", "0", "tpu", "cuda:", "cuda:-1", "cuda:64", "cuda:0,0", "cuda:0,",
                           "cpu,cuda:0", "cuda:0,cpu"}) {
    EXPECT_EQ(parsed(text), "refused") << text;
  }
}

}  // namespace
}  // namespace weir
