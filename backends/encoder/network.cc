#include "network.h"

#include "architectures/families.h"
#include "errors.h"
#include "graph.h"
#include "weir/base/file.h"

namespace weir::encoder {
namespace {

namespace fs = std::filesystem;

Config config_beside(const fs::path& weights) {
  const fs::path folder = weights.parent_path();
  return Config::read(find_file({&folder, 1}, "config.json").value_or(folder / "config.json"));
}

Config task_of(const char* task) {
  return Config(task == nullptr || *task == '\0' ? Json::object() : value_of(parse_json(task, 4)));
}

}  // namespace

Format format_for(Precision precision, const Kernels& kernels) {
  if (precision == Precision::fp32) return Format::fp32;
  return precision == Precision::half ? kernels.half : kernels.int8;
}

Files::Files(const fs::path& weights, const char* task)
    : checkpoint(weights),
      architecture(read_architecture(config_beside(weights), &checkpoint, task_of(task))) {
  for (const Step& step : steps_of(architecture)) {
    for (const auto& [name, shape] : step.weights) checkpoint.require(name, shape);
  }
}

void Files::inspect(const fs::path& weights) {
  read_architecture(config_beside(weights), nullptr);
  if (std::error_code absent; fs::exists(weights, absent)) std::ignore = Files(weights);
}

Network::Network(const fs::path& weights, const char* task, const Kernels& kernels, Team& team)
    : files(weights, task), frame(files.architecture, {kernels, files.checkpoint, team}) {}

std::size_t Network::weight_bytes() const {
  const auto* tables = std::get_if<Words>(&frame.embeddings);
  std::size_t bytes = tables != nullptr ? tables->words.bytes() : 0;
  if (frame.head) bytes += frame.head->classifier.bytes();
  for (const Sublayer& sublayer : sublayers) bytes += sublayer.in.bytes() + sublayer.out.bytes();
  return bytes;
}

Sublayer Network::load(std::size_t sublayer, Precision precision, const InputSizes& sizes,
                       Team& team) const {
  return {files.architecture.sublayers[sublayer],
          format_for(precision, *frame.kernels),
          sizes,
          {*frame.kernels, files.checkpoint, team}};
}

}  // namespace weir::encoder
