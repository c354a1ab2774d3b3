// The floor for a server's memory and start-up: ONNX Runtime alone, loading a BERT-like encoder and
// running one batch over and over.
//
//   bare_runtime MODEL ROWS LENGTH RUNS
//
// Prints, as JSON, how long that took and the resident memory after it.

#include <dlfcn.h>
#include <onnxruntime_cxx_api.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <format>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace {

constexpr std::array kInputNames = {"input_ids", "attention_mask", "token_type_ids"};
constexpr std::array kOutputNames = {"last_hidden_state"};

void OpenRuntime() {
  void* library = dlopen(LIBRARY, RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());
  const auto entry = reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(library, "OrtGetApiBase"));
  Ort::InitApi(entry()->GetApi(ORT_API_VERSION));
}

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

double ResidentMegabytes() {
  constexpr std::string_view kField = "VmRSS:";
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(kField)) return std::stod(line.substr(kField.size())) * 1024 / 1e6;
  }
  throw std::runtime_error("/proc/self/status has no VmRSS");
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 5) throw std::invalid_argument("expected MODEL ROWS LENGTH RUNS");
  const int64_t rows = std::stoll(argv[2]);
  const int64_t length = std::stoll(argv[3]);
  const int runs = std::stoi(argv[4]);
  if (rows < 1 || length < 1) throw std::invalid_argument("ROWS and LENGTH must be at least 1");

  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  OpenRuntime();
  const auto start = std::chrono::steady_clock::now();
  const Ort::Env environment;
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1).SetInterOpNumThreads(1);
  Ort::Session session(environment, argv[1], options);
  for (int run = 0; run < runs; ++run) RunBatch(session, rows, length);
  const std::chrono::duration<double, std::milli> elapsed =
      std::chrono::steady_clock::now() - start;

  std::cout << std::format(R"({{"elapsed_ms": {}, "resident_mb": {}}})", elapsed.count(),
                           ResidentMegabytes())
            << '\n';
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::cerr << "bare_runtime: " << error.what() << '\n';
  return EXIT_FAILURE;
}
