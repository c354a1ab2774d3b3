#include <cmath>

#include "weir/server/http/infer_reply.h"
#include "weir/server/http/infer_request.h"
#include "weir/tensor/testing.h"

namespace weir::http {
namespace {

using namespace weir::testing;
using ::testing::HasSubstr;

Result<InferRequest> decode(const std::string& json, const std::string& binary = "") {
  std::string body = json + binary;
  body.reserve(body.size() + kBodySlack);
  return decode_infer(body, json.size());
}

Result<Tensor> decode_data(std::string_view datatype, std::string_view shape,
                           std::string_view data) {
  WEIR_LET(
      const auto decoded,
      decode(std::format(R"({{"inputs":[{{"data":{},"shape":{},"datatype":"{}","name":"x"}}]}})",
                         data, shape, datatype)));
  return decoded.request.inputs.at(0).value.tensor;
}

TEST(Decode, TakesFlatNestedScalarAndEmptyData) {
  EXPECT_EQ(to_doubles(must(decode_data("FP32", "[2,2]", "[1,2,3,4.5]"))), (Doubles{1, 2, 3, 4.5}));
  EXPECT_EQ(to_doubles(must(decode_data("INT8", "[2,1,2]", "[[[1,2]],[[3,-4.0]]]"))),
            (Doubles{1, 2, 3, -4}));
  EXPECT_EQ(to_doubles(must(decode_data("BOOL", "[]", "true"))), Doubles{1});
  EXPECT_EQ(must(decode_data("BYTES", "[2,0]", "[[],[]]")).shape(), (Shape{2, 0}));
  EXPECT_EQ(
      must(decode_data("UINT64", "[]", "[18446744073709551615]")).elements<std::uint64_t>()[0],
      UINT64_MAX);
}

TEST(Decode, TakesWholeNumbersWrittenWithAPoint) {
  EXPECT_EQ(must(decode_data("FP32", "[1.0]", "[1]")).shape(), Shape{1});
  EXPECT_EQ(must(decode(R"({"inputs":[],"parameters":{"timeout":5e6}})")).request.timeout,
            std::chrono::seconds(5));
}

TEST(Decode, TakesNonFiniteNumbersBareOrQuoted) {
  const Doubles values =
      to_doubles(must(decode_data("FP32", "[3]", R"([NaN, -Infinity, "Infinity"])")));
  EXPECT_TRUE(std::isnan(values[0]));
  EXPECT_EQ(std::pair(values[1], values[2]), std::pair(-HUGE_VAL, HUGE_VAL));
  EXPECT_EQ(must(decode(R"({"id":"a \" NaN","x":NaN,"inputs":[]})")).format.id, "a \" NaN");
}

TEST(Decode, RefusesValuesThatTheTypeWouldChange) {
  EXPECT_EQ(error_of(decode_data("INT8", "[2]", "[1,128]")),
            "input 'x': value 1 is 128, which INT8 can't hold");
  for (const auto& [datatype, data] : {std::pair{"UINT8", "[-1]"},
                                       {"INT32", "[1.5]"},
                                       {"FP16", "[70000]"},
                                       {"FP32", "[1e39]"},
                                       {"BOOL", "[2]"},
                                       {"FP32", R"(["1"])"},
                                       {"FP32", "[null]"},
                                       {"BYTES", "[1]"}}) {
    EXPECT_THAT(error_of(decode_data(datatype, "[1]", data)), HasSubstr("can't hold"))
        << datatype << data;
  }
}

TEST(Decode, RefusesDataThatDoesNotMatchItsShape) {
  EXPECT_THAT(error_of(decode_data("FP32", "[1000000,1000000]", "[1]")),
              HasSubstr("needs 1000000000000 values, got 1"));
  EXPECT_THAT(error_of(decode_data("FP32", "[2,2]", "[[1,2,3],[4]]")),
              HasSubstr("needs 2 values, got 3"));
  EXPECT_THAT(error_of(decode_data("FP32", "[2,3]", "[[1,2],[3,4],[5,6]]")),
              HasSubstr("needs 2 nested arrays, got 3"));
  EXPECT_THAT(error_of(decode_data("FP32", "[1]", "[[[1]]]")), HasSubstr("more deeply"));
  EXPECT_THAT(error_of(decode_data("FP32", "[4294967296,4294967296]", "[]")),
              HasSubstr("too large"));
}

TEST(Decode, RefusesWhatIsNotARequest) {
  EXPECT_THAT(error_of(decode("{\"inputs\":[")), HasSubstr("not valid JSON"));
  EXPECT_THAT(error_of(decode(std::string(1000, '[') + std::string(1000, ']'))),
              HasSubstr("nested too deeply"));
  EXPECT_EQ(error_of(decode("[]")), "the body must be an object, got an array");
  EXPECT_EQ(error_of(decode("{}")), "\"inputs\" is missing");
  EXPECT_EQ(error_of(decode(R"({"inputs":[{"name":7}]})")),
            "input 0: \"name\" must be a string, got 7");
  EXPECT_THAT(error_of(decode(R"({"inputs":[],"parameters":{"timeout":-1}})")),
              HasSubstr("not negative, got -1"));
}

TEST(Decode, AccountsForEveryBinaryByte) {
  const std::string json =
      R"({"inputs":[{"name":"x","datatype":"UINT8","shape":[2],"parameters":{"binary_data_size":2,"lod":"0,1,2"}}]})";
  const Value value = must(decode(json, "ab")).request.inputs.at(0).value;
  EXPECT_EQ(std::pair(raw(value.tensor), value.lod), std::pair(std::string("ab"), Lod{0, 1, 2}));
  EXPECT_THAT(error_of(decode(json, "a")), HasSubstr("only 1 bytes are left"));
  EXPECT_THAT(error_of(decode(json, "abc")),
              HasSubstr("1 bytes after the JSON belong to no input"));
}

TEST(Decode, SurvivesAnyOneByteOfDamage) {
  const std::string json =
      R"({"id":"r","inputs":[{"name":"x","datatype":"FP32","shape":[2,1],"data":[[1],[NaN]],"parameters":{"lod":[0,2]}}],"outputs":[{"name":"y"}]})";
  ASSERT_TRUE(decode(json));
  for (std::size_t i = 0; i < json.size(); ++i) {
    EXPECT_FALSE(decode(json.substr(0, i)));
    for (const char c : std::string_view("\"[]{}9-\\")) {
      std::string damaged = json;
      damaged[i] = c;
      EXPECT_EQ(decode(damaged).error_or(Error{Code::invalid, ""}).code, Code::invalid);
    }
  }
}

TEST(Encode, WritesValidJsonForAnyFloatAndName) {
  const Reply reply{3, {{"y\"\n", {floats({4}, {0.1, -0.0, NAN, -HUGE_VAL}), {0, 4}}}}};
  EXPECT_EQ(
      encode_infer("m", reply, {.id = "7"}).body,
      R"({"model_name":"m","model_version":"3","id":"7","outputs":[{"name":"y\"\u000a","datatype":"FP32","shape":[4],)"
      R"("parameters":{"lod":"0,4"},"data":[0.1,-0.0,"NaN","-Infinity"]}]})");
}

TEST(Encode, SendsBytesThatAreNotTextOnlyAsBinary) {
  const Reply reply{1, {{"y", {from_strings({1}, std::array{std::string_view("\xff")})}}}};
  EXPECT_THAT(encode_infer("m", reply, {}).body,
              HasSubstr("not UTF-8; ask for it with binary_data"));
  const auto binary =
      encode_infer("m", reply, {.binary = true}).binary.value_or(std::vector<Tensor>());
  EXPECT_EQ(raw(binary.at(0)), std::string("\1\0\0\0\xff", 5));
}

}  // namespace
}  // namespace weir::http
