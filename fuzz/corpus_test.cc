// Runs the corpus, which holds the seeds and every input that has ever found a fault.

#include "targets.h"
#include "weir/base/file.h"
#include "weir/base/testing.h"

namespace weir::fuzz {
namespace {

TEST(Corpus, CrashesNoTarget) {
  const std::filesystem::path corpus = CORPUS_FOLDER;
  for (const auto& [name, target] :
       {std::pair("request", &request), std::pair("tensor", &tensor), std::pair("dump", &dump),
        std::pair("log", &log), std::pair("snapshot", &snapshot), std::pair("settings", &settings),
        std::pair("checkpoint", &checkpoint), std::pair("message", &message),
        std::pair("image", &image)}) {
    int inputs = 0;
    for (const auto& file : std::filesystem::directory_iterator(corpus / name)) {
      EXPECT_NO_THROW(target(testing::must(read_file(file, 1 << 20)))) << file;
      ++inputs;
    }
    EXPECT_GT(inputs, 0) << name;
  }
}

}  // namespace
}  // namespace weir::fuzz
