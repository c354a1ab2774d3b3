#include "read.h"

#include <strings.h>

#include <algorithm>
#include <cctype>
#include <fstream>
#include <openvino/frontend/manager.hpp>

#include "types.h"

namespace weir::openvino {
namespace {

namespace fs = std::filesystem;

// Beside `file`, under an extension in either letter case.
fs::path weights_of(fs::path file, std::string extension) {
  fs::path usual = file.replace_extension(extension);
  std::ranges::transform(extension, extension.begin(),
                         [](char c) { return static_cast<char>(std::toupper(c)); });
  return !fs::exists(usual) && fs::exists(file.replace_extension(extension)) ? file : usual;
}

// A model with no weights needs no file of them.
template <typename Read>
std::shared_ptr<ov::Model> blaming_absent(const fs::path& weights, Read read) {
  try {
    return read();
  } catch (const ov::Exception&) {
    if (fs::exists(weights)) throw;
    fail(WEIR_INVALID, "its weights, ", weights.filename().string(), ", are not beside it");
  }
}

ov::frontend::FrontEnd::Ptr frontend(const char* framework) {
  // Never destroyed: the graphs that it makes hold code of its library.
  static auto* const frontends = new ov::frontend::FrontEndManager;
  return frontends->load_by_framework(framework);
}

std::shared_ptr<ov::Model> read_paddle(const fs::path& file, const fs::path& weights) {
  const auto paddle = frontend("paddle");
  // Paddle may also keep each weight in a file of its own name.
  if (!fs::exists(weights) && file.filename() == "__model__") {
    return paddle->convert(paddle->load(fs::absolute(file).parent_path().string()));
  }
  std::ifstream program(file, std::ios::binary);
  std::ifstream parameters(weights, std::ios::binary);
  return blaming_absent(weights, [&] {
    return paddle->convert(paddle->load(static_cast<std::istream*>(&program),
                                        static_cast<std::istream*>(&parameters)));
  });
}

}  // namespace

std::shared_ptr<ov::Model> read_model(const ov::Core& core, const fs::path& file) {
  if (file.filename() == "__model__") return read_paddle(file, file.parent_path() / "__params__");
  if (strcasecmp(file.extension().c_str(), ".pdmodel") == 0) {
    return read_paddle(file, weights_of(file, ".pdiparams"));
  }
  // Else it would be tried as every other format, and each would log its complaint.
  if (!frontend("ir")->supported(file.string())) fail(WEIR_INVALID, "it is not OpenVINO IR");
  // A mapped file that is overwritten, as by a copy of the next version, would change under it.
  const fs::path weights = weights_of(file, ".bin");
  return blaming_absent(weights, [&] {
    return core.read_model(file.string(), fs::exists(weights) ? weights.string() : std::string(),
                           ov::enable_mmap(false));
  });
}

}  // namespace weir::openvino
