// The floor for a server's memory: ONNX Runtime alone, running one batch of a BERT-like encoder.
//
//   bare_runtime MODEL ROWS LENGTH
//
// Prints the VmRSS line of /proc/self/status.

#include <onnxruntime_cxx_api.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

// The arena grows on the second run too, which is the first to use a planned memory pattern.
constexpr int kRuns = 3;
constexpr std::array kInputNames = {"input_ids", "attention_mask", "token_type_ids"};
constexpr std::array kOutputNames = {"last_hidden_state"};

void RunBatch(Ort::Session& session, int64_t rows, int64_t length) {
  const std::array shape = {rows, length};
  std::vector<int64_t> ones(rows * length, 1);  // Valid as a token, a mask and a token type.
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  const auto tensor = [&] {
    return Ort::Value::CreateTensor(memory, ones.data(), ones.size(), shape.data(), shape.size());
  };
  const std::array inputs = {tensor(), tensor(), tensor()};
  session.Run(Ort::RunOptions(), kInputNames.data(), inputs.data(), inputs.size(),
              kOutputNames.data(), kOutputNames.size());
}

std::string ResidentMemory() {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("VmRSS:")) return line;
  }
  throw std::runtime_error("/proc/self/status has no VmRSS");
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("expected MODEL ROWS LENGTH");
  const int64_t rows = std::stoll(argv[2]);
  const int64_t length = std::stoll(argv[3]);
  if (rows < 1 || length < 1) throw std::invalid_argument("ROWS and LENGTH must be at least 1");

  const Ort::Env environment;
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1).SetInterOpNumThreads(1);
  Ort::Session session(environment, argv[1], options);
  for (int run = 0; run < kRuns; ++run) RunBatch(session, rows, length);
  std::cout << ResidentMemory() << '\n';
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::cerr << "bare_runtime: " << error.what() << '\n';
  return EXIT_FAILURE;
}
