#include "weir/tensor/files/tensor_file.h"

#include <zlib.h>

#include "weir/tensor/files/npy.h"
#include "weir/tensor/testing.h"

// tests/test_inspect.py reads files from NumPy and safetensors themselves. Here the sanitizers
// watch the readers take damaged ones.
namespace weir::testing {
namespace {

using ::testing::HasSubstr;

std::string little(std::uint64_t value, std::size_t size) {
  return {reinterpret_cast<const char*>(&value), size};
}

std::string npy_file() { return must(to_npy(unaligned(DType::bf16, {1, -2}))); }

std::string safetensors(std::string_view entry) {
  const std::string header = std::format(R"({{"__metadata__": {{}}, "x": {{{}}}}})", entry);
  return little(header.size(), 8) + header + "\x01\xFE";
}

// `content` as x.npy, in one block of deflate's that is not compressed.
std::string npz(const std::string& content, std::uint64_t claimed_size) {
  const std::string data = '\1' + little(content.size(), 2) + little(~content.size(), 2) + content;
  const auto checksum = crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size());
  const std::string local = "PK\3\4" + std::string(26, '\0') + data;
  const std::string zip64 = little(1, 2) + little(8, 2) + little(claimed_size, 8);
  const std::string entry = "PK\1\2" + little(0, 6) + little(8, 6) + little(checksum, 4) +
                            little(data.size(), 4) + little(0xFFFF'FFFF, 4) + little(5, 2) +
                            little(zip64.size(), 8) + little(0, 8) + "x.npy" + zip64;
  return local + entry + "PK\5\6" + little(0, 4) + little(1, 2) + little(1, 2) +
         little(entry.size(), 4) + little(local.size(), 6);
}

std::vector<std::string> sound_files() {
  return {npy_file(), npz(npy_file(), npy_file().size()),
          safetensors(R"("dtype": "I8", "shape": [2], "data_offsets": [0, 2])")};
}

class TensorFile : public ::testing::Test {
 protected:
  Result<std::vector<NamedArray>> read(std::string_view content, const char* file = "tensor") {
    folder_.write(file, content);
    return read_tensor_file(folder_.path() / file);
  }

  ScratchFolder folder_;
};

TEST_F(TensorFile, GoesByContentAndThenByExtension) {
  for (const std::string& file : sound_files()) {
    EXPECT_EQ(values_of(must(read(file, "misnamed.bin")).front().array), (Doubles{1, -2}));
  }
  EXPECT_THAT(error_of(read("text", "x.NPY")), HasSubstr("x.NPY: not a .npy file"));
  EXPECT_THAT(error_of(read("text")), HasSubstr("tensor: not an ATB .bin, .npy"));
  EXPECT_THAT(error_of(read_tensor_file(folder_.path())), HasSubstr("directory"));
}

TEST_F(TensorFile, RefusesEveryTruncation) {
  for (const std::string& file : sound_files()) {
    for (std::size_t size = 0; size < file.size(); ++size) {
      EXPECT_THAT(error_of(read(file.substr(0, size))), HasSubstr("/tensor: ")) << size;
    }
  }
}

TEST_F(TensorFile, NeverGivesOtherValuesFromADamagedArchive) {
  const std::string sound = npz(npy_file(), npy_file().size());
  for (std::size_t at = 0; at < sound.size(); ++at) {
    for (const char byte : {'\0', '\x7F', '\xFF'}) {
      const auto arrays = read(std::string(sound).replace(at, 1, 1, byte));
      if (!arrays) continue;
      EXPECT_EQ(values_of(arrays->front().array), (Doubles{1, -2})) << at;
    }
  }
}

TEST_F(TensorFile, LimitsWhatAnArchiveInflatesTo) {
  EXPECT_THAT(error_of(read(npz(npy_file(), 1ULL << 62U))), HasSubstr("more than 8 GiB"));
  EXPECT_THAT(error_of(read(npz(npy_file(), 10))),
              HasSubstr("'x.npy': its compressed data is damaged"));
}

TEST_F(TensorFile, NamesTheSafetensorsEntryAtFault) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"("dtype": 1)", "it has no dtype"},
      {R"("dtype": "Q4")", "dtype 'Q4'"},
      {R"("dtype": "I8", "shape": [2.5])", "its shape must be"},
      {R"("dtype": "I8", "shape": [2], "data_offsets": [2, 0])", "its data_offsets must be"},
      {R"("dtype": "I8", "shape": [3], "data_offsets": [0, 2])", "int8 of shape [3] needs 3"},
  };
  for (const auto& [entry, cause] : cases) {
    EXPECT_THAT(error_of(read(safetensors(entry))), HasSubstr("'x': " + cause));
  }
}

}  // namespace
}  // namespace weir::testing
