#pragma once

#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include "architectures/families.h"
#include "graph.h"
#include "kernels/kernels.h"
#include "weir/base/testing.h"

// For tests only.
namespace weir::encoder::testing {

// Runs each test with one of the instruction sets that this CPU has.
class OnEachInstructionSet : public ::testing::TestWithParam<const Kernels*> {
 public:
  static auto all() {
    std::vector<const Kernels*> each;
    for (const Kernels& supported : supported_kernels()) each.push_back(&supported);
    return ::testing::ValuesIn(each);
  }

  static std::string name(const ::testing::TestParamInfo<const Kernels*>& info) {
    std::string name(info.param->name);
    std::ranges::replace(name, '-', '_');
    return name;
  }

 protected:
  std::vector<float> noise(std::size_t count, float size = 1) {
    std::vector<float> values(count);
    for (float& value : values) value = std::normal_distribution<float>(0, size)(random_);
    return values;
  }

  std::size_t between(std::size_t least, std::size_t most) {
    return std::uniform_int_distribution(least, most)(random_);
  }

  const Kernels& kernels_ = *GetParam();
  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed): a failure must recur.
};

class SafetensorsFile {
 public:
  void add(const std::string& name, const Shape& shape, const std::vector<float>& values) {
    const std::size_t begin = data_.size();
    data_.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
    if (header_.contains(name)) return;
    header_[name] = {{"dtype", "F32"}, {"shape", shape}, {"data_offsets", {begin, data_.size()}}};
  }

  [[nodiscard]] std::string bytes() const {
    const std::string header = header_.dump();
    const std::uint64_t size = header.size();
    return std::string(reinterpret_cast<const char*>(&size), sizeof size) + header + data_;
  }

 private:
  Json header_ = Json::object();
  std::string data_;
};

}  // namespace weir::encoder::testing
