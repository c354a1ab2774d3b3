#include "weir/repository/discover.h"

#include "weir/base/testing.h"
#include "weir/base/text.h"

namespace weir::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

class Discover : public ::testing::Test {
 protected:
  void create(std::initializer_list<const char*> files) {
    for (const char* file : files) root_.write(file, "");
  }

  // Each model as NAME/VERSION=FILE, and +SETTINGS if it has them.
  std::string found_at(const char* path, const std::optional<std::string>& model_file = {}) {
    const auto sources = discover(root_.path() / path, model_file);
    if (!sources) return sources.error().message;
    const auto relative = [&](const fs::path& file) {
      return file.lexically_relative(root_.path()).string();
    };
    return comma_list(*sources, [&](const Source& source) {
      return std::format("{}/{}={}{}", source.id.name, source.id.version, relative(source.file),
                         source.settings_file ? "+" + relative(*source.settings_file) : "");
    });
  }

 private:
  ScratchFolder root_;
};

TEST_F(Discover, ServesAFileUnderItsStem) {
  create({"Ranker.v2.ONNX", "Weir.YML"});
  EXPECT_EQ(found_at("Ranker.v2.ONNX"), "Ranker.v2/1=Ranker.v2.ONNX+Weir.YML");
}

TEST_F(Discover, ServesAFolderUnderItsName) {
  create({"bert/onnx/model.onnx", "bert/onnx/model_quantized.onnx", "bert/1_Pooling/config.json",
          "bert/weir.yaml"});
  EXPECT_EQ(found_at("bert/"), "bert/1=bert/onnx/model.onnx+bert/weir.yaml");
}

TEST_F(Discover, ServesTheHighestVersionThatHasAModel) {
  create({"all/a/2/model.onnx", "all/a/10/model.onnx", "all/a/11/notes.txt", "all/b/net.onnx",
          "all/.c/model.onnx"});
  EXPECT_EQ(found_at("all"), "a/10=all/a/10/model.onnx, b/1=all/b/net.onnx");
  EXPECT_EQ(found_at("all/a"), "a/10=all/a/10/model.onnx");
}

TEST_F(Discover, GivesEachOfSeveralFilesItsOwnSettings) {
  create({"all/a.onnx", "all/b.onnx", "all/._a.onnx", "all/weir.yaml", "all/b.weir.yaml"});
  EXPECT_EQ(found_at("all"), "a/1=all/a.onnx+all/weir.yaml, b/1=all/b.onnx+all/b.weir.yaml");
}

TEST_F(Discover, SaysWhyAPathIsOfNoUse) {
  create({"empty/model.h5", "saved/epoch3.pt"});
  EXPECT_THAT(found_at("saved"), HasSubstr("to serve a .pt file, name it"));
  EXPECT_THAT(found_at("absent.onnx"), HasSubstr("No such file"));
  EXPECT_THAT(found_at("empty"), HasSubstr("there is no model in"));
  EXPECT_THAT(found_at("empty/model.h5"), HasSubstr("must end in .onnx"));
}

TEST_F(Discover, FindsTheModelsOfEveryBackend) {
  create({"all/a/1/model.pt", "all/b/net.pt2", "all/c/inference.pdmodel", "all/d/__model__",
          "all/e/net.xml", "all/e/net.bin", "all/f/net.pt", "all/f/weir.yaml", "all/g/p.json",
          "all/g/p.pdiparams", "all/checkpoints/last.pt", "all/labels/cat.xml"});
  EXPECT_EQ(found_at("all"),
            "a/1=all/a/1/model.pt, b/1=all/b/net.pt2, c/1=all/c/inference.pdmodel, "
            "d/1=all/d/__model__, e/1=all/e/net.xml, f/1=all/f/net.pt+all/f/weir.yaml, "
            "g/1=all/g/p.json");
}

TEST_F(Discover, PrefersAnExportToWhatItWasMadeFrom) {
  create({"a/net.onnx", "a/model.pt", "b/model.pt", "b/onnx/model.onnx", "b/openvino/model.xml"});
  EXPECT_EQ(found_at("a"), "a/1=a/net.onnx");
  EXPECT_EQ(found_at("b"), "b/1=b/onnx/model.onnx");
  EXPECT_EQ(found_at("a", "model.pt"), "a/1=a/model.pt");
}

TEST_F(Discover, ServesTheChosenFileOfAFolder) {
  create({"bert/onnx/fp16.onnx", "bert/onnx/int8.onnx", "bert/config.json"});
  EXPECT_EQ(found_at("bert", "int8.onnx"), "bert/1=bert/onnx/int8.onnx");
  EXPECT_EQ(found_at("bert", "onnx/fp16.onnx"), "bert/1=bert/onnx/fp16.onnx");
  EXPECT_THAT(found_at("bert", "config.json"), HasSubstr("no model file 'config.json'"));
  EXPECT_THAT(found_at("bert"), HasSubstr("--model-file: 'fp16.onnx', 'int8.onnx'"));
}

TEST_F(Discover, ServesTheChosenFileOfTheHighestVersionThatHasIt) {
  create({"m/1/int8.onnx", "m/2/int8.onnx", "m/3/model.onnx"});
  EXPECT_EQ(found_at("m", "int8.onnx"), "m/2=m/2/int8.onnx");
}

TEST_F(Discover, ServesACheckpointUnlessThereIsAnExport) {
  create({"a/model.safetensors", "a/config.json", "b/model.safetensors.index.json", "b/config.json",
          "b/onnx/model.onnx"});
  EXPECT_EQ(found_at("a"), "a/1=a/model.safetensors");
  EXPECT_EQ(found_at("b"), "b/1=b/onnx/model.onnx");
  EXPECT_EQ(found_at("b", "model.safetensors"), "b/1=b/model.safetensors.index.json");
}

TEST_F(Discover, TakesNoModuleForAModel) {
  create({"a/1/model.onnx", "a/2_Dense/model.safetensors", "a/2_Dense/config.json", "b/config.json",
          "b/modules.json", "b/2_Dense/model.safetensors", "b/2_Dense/config.json"});
  EXPECT_EQ(found_at("a"), "a/1=a/1/model.onnx");
  EXPECT_THAT(found_at("b"), HasSubstr("it has no model.safetensors"));
}

TEST_F(Discover, SaysHowToExportAModelOfAnotherFormat) {
  create({"bert/pytorch_model.bin", "bert/config.json"});
  EXPECT_THAT(found_at("bert"), HasSubstr("optimum-cli export onnx"));
}

}  // namespace
}  // namespace weir::testing
