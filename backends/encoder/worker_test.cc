#include "worker.h"

#include <atomic>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <new>

#include "comparison.h"
#include "testing.h"

namespace {
std::atomic<std::size_t> g_allocations = 0;
}

void* operator new(std::size_t size) {
  ++g_allocations;
  if (void* const memory = std::malloc(std::max<std::size_t>(size, 1))) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return std::malloc(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

namespace weir::encoder {
namespace {

using Ids = std::vector<std::int64_t>;

constexpr std::size_t kWords = 50;
constexpr const char* kSizes = R"({"vocab_size": 50, "hidden_size": 20, "intermediate_size": 36,
    "num_attention_heads": 2, "num_hidden_layers": 2, "max_position_embeddings": 80})";
constexpr std::array kKinds = {
    R"({"model_type": "bert"})",
    R"({"model_type": "mpnet", "architectures": ["MPNetForSequenceClassification"]})",
    R"({"model_type": "modernbert", "local_attention": 12,
        "architectures": ["ModernBertForTokenClassification"]})"};

// Some texts as the inputs of a run. Id 0 is masked.
class Inputs {
 public:
  explicit Inputs(const std::vector<Ids>& texts) {
    for (const Ids& text : texts) lengths_.push_back(std::ssize(text));
    shape_ = {std::ssize(texts), std::ranges::max(lengths_)};
    for (Ids text : texts) {
      text.resize(static_cast<std::size_t>(shape_[1]));
      for (const std::int64_t id : text) {
        values_[0].push_back(id);
        values_[1].push_back(id != 0 ? 1 : 0);
        values_[2].push_back(id % 2);
      }
    }
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
      tensors_.at(i) = {sizeof(WeirTensor), WEIR_INT64, {}, 2, shape_.data(), values_.at(i).data()};
      pointers_.at(i) = &tensors_.at(i);
    }
  }

  // Into `out`, which allocates only if it has no room.
  void run(Worker& worker, std::vector<float>& out) const {
    const auto done = [](void* context, const WeirResult* result) {
      ASSERT_EQ(result->code, WEIR_OK) << result->message;
      const WeirTensor& made = *result->outputs[0];
      const auto* const values = static_cast<const float*>(made.data);
      static_cast<std::vector<float>*>(context)->assign(values,
                                                        values + (made.shape[0] * made.shape[1]));
      result->release(result->owner);
    };
    worker.run({sizeof(WeirRun), 1, pointers_.data(), done, &out, lengths_.data()});
  }

 private:
  Ids lengths_;
  std::array<std::int64_t, 2> shape_{};
  std::array<Ids, 3> values_;
  std::array<WeirTensor, 3> tensors_{};
  std::array<const WeirTensor*, 3> pointers_{};
};

std::vector<float> answer(Worker& worker, const std::vector<Ids>& texts) {
  std::vector<float> out;
  Inputs(texts).run(worker, out);
  return out;
}

std::vector<std::uint32_t> bits_of(const std::vector<float>& values) {
  std::vector<std::uint32_t> bits(values.size());
  std::ranges::transform(values, bits.begin(),
                         [](float x) { return std::bit_cast<std::uint32_t>(x); });
  return bits;
}

class Engine : public testing::OnEachInstructionSet {
 protected:
  // `edit` may change the values of each weight.
  void write_model(const char* kind,
                   const std::function<void(const std::string&, std::span<float>)>& edit = {}) {
    Json config = Json::parse(kSizes);
    config.update(Json::parse(kind));
    testing::SafetensorsFile file;
    for (const Step& step : steps_of(read_architecture(Config(config), nullptr))) {
      for (const auto& [name, shape] : step.weights) {
        auto values =
            noise(static_cast<std::size_t>(element_count(shape)), step.type == "Linear" ? 0.1F : 1);
        if (edit) edit(name, values);
        file.add(name, shape, values);
      }
    }
    folder_.write("config.json", config.dump());
    folder_.write("model.safetensors", file.bytes());
    samples_ = texts(1, 32).front();
    samples_.resize(32, 1);
  }

  std::unique_ptr<Model> load(Precision precision, int threads = 1,
                              const Kernels* kernels = nullptr) {
    setenv("WEIR_ENCODER_INSTRUCTIONS", std::string((kernels ? *kernels : kernels_).name).c_str(),
           1);
    const std::string path = folder_.path() / "model.safetensors";
    const Ids offsets = {0, 12, 32};
    const Ids types(samples_.size());
    const WeirTexts samples{sizeof samples, 2, offsets.data(), samples_.data(), types.data()};
    return std::make_unique<Model>(WeirHost{.cpu_budget = threads},
                                   WeirLoadOptions{.path = path.c_str(),
                                                   .device = {WEIR_DEVICE_CPU, 0},
                                                   .workers = 1,
                                                   .threads = threads,
                                                   .precision = std::to_underlying(precision),
                                                   .samples = &samples,
                                                   .pooling = WEIR_POOL_MEAN});
  }

  std::vector<Ids> texts(std::size_t count, std::size_t longest) {
    std::vector<Ids> all(count);
    for (Ids& text : all) {
      text.resize(between(1, longest));
      for (std::int64_t& id : text) id = static_cast<std::int64_t>(between(0, kWords - 1));
    }
    return all;
  }

 private:
  weir::testing::ScratchFolder folder_;
  Ids samples_;
};

TEST_P(Engine, ATextHasTheSameBitsWhateverItsNeighboursAndThreads) {
  for (const char* kind : kKinds) {
    write_model(kind);
    for (const Precision precision : {Precision::fp32, Precision::half, Precision::int8}) {
      const auto single = load(precision);
      const auto threaded = load(precision, static_cast<int>(between(2, 3)));
      Worker one(*single);
      Worker several(*threaded);
      // Now and then, more than one block holds, or one pass.
      const std::vector<Ids> batch = texts(between(0, 2) == 0 ? 18 : between(2, 5), 78);
      std::vector<float> alone;
      for (const Ids& text : batch) alone.append_range(answer(one, {text}));
      ASSERT_TRUE(std::ranges::all_of(alone, [](float x) { return std::isfinite(x); }));
      EXPECT_EQ(bits_of(answer(one, batch)), bits_of(alone)) << kind;
      EXPECT_EQ(bits_of(answer(several, batch)), bits_of(alone)) << kind;
    }
  }
}

TEST_P(Engine, EachPrecisionIsNearTheBaselineInFp32) {
  for (const char* kind : kKinds) {
    write_model(kind);
    const std::vector<Ids> batch = texts(3, 70);
    const auto plain = load(Precision::fp32, 1, &supported_kernels().back());
    Worker reference(*plain);
    const Embeddings expected = {answer(reference, batch)};
    for (const auto& [precision, error] :
         {std::pair(Precision::fp32, 1e-10), {Precision::half, 1e-4}, {Precision::int8, 1e-3}}) {
      const auto model = load(precision);
      Worker worker(*model);
      EXPECT_LT(1 - cosines({answer(worker, batch)}, expected).front(), error) << kind;
      // Or a broken kernel would pass, by giving way to a higher precision.
      EXPECT_EQ(model->signature.precision->raised_count, 0) << kind;
    }
  }
}

TEST_P(Engine, TheLayerThatLosesMostIsRaised) {
  // Here hidden units come in equal pairs, whose huge terms cancel unless they are rounded.
  write_model(kKinds[0], [](const std::string& name, std::span<float> values) {
    const std::size_t half = values.size() / 2;
    if (name.contains("layer.1.intermediate.dense")) {
      std::ranges::copy(values.first(half), values.last(half).begin());
    }
    if (name != "encoder.layer.1.output.dense.weight") return;
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = i % 36 < 18 ? 500 * values[i] : -values[i - 18];
    }
  });
  const auto model = load(Precision::int8);
  const WeirPrecision& made = *model->signature.precision;
  const std::vector<std::string> raised(made.raised_layers, made.raised_layers + made.raised_count);
  EXPECT_THAT(raised, ::testing::ElementsAre("encoder.layer.1.intermediate.dense",
                                             "encoder.layer.1.output.dense"));
  EXPECT_GE(made.mean_cosine, 0.999);
}

TEST_P(Engine, ARunAllocatesNothing) {
  for (const char* kind : kKinds) {
    write_model(kind);
    const auto model = load(Precision::int8, 2);
    Worker worker(*model);
    const Inputs large(std::vector(2, Ids(60, 7)));
    const Inputs small(texts(4, 20));
    std::vector<float> out;
    small.run(worker, out);  // The pool of outputs grows to the largest so far.
    large.run(worker, out);
    const std::size_t before = g_allocations;
    small.run(worker, out);
    large.run(worker, out);
    EXPECT_EQ(g_allocations, before) << kind;
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Engine, Engine::all(), Engine::name);

}  // namespace
}  // namespace weir::encoder
