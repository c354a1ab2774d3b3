// Hugging Face's inference API, whose `parameters` are those of transformers' pipelines.

#include <algorithm>
#include <array>

#include "weir/base/text.h"
#include "weir/server/http/task_fields.h"
#include "weir/server/http/task_json.h"

namespace weir::http {
namespace {

using simdjson::dom::element;

constexpr std::size_t kUsualImageLabels = 5;

// Any other might change the answer, as `candidate_labels` would.
Status only_parameters(const Fields& parameters, std::initializer_list<std::string_view> known) {
  constexpr std::array<std::string_view, 7> kShared = {"priority",
                                                       "timeout",
                                                       "probe",
                                                       "prompt_name",
                                                       "truncate",
                                                       "truncation",
                                                       "truncation_direction"};
  const auto all = parameters.all();
  if (!all) return {};
  for (const auto [key, value] : *all) {
    if (value.is_null() || std::ranges::contains(known, key) ||
        std::ranges::contains(kShared, key)) {
      continue;
    }
    return invalid("the parameter {} is not one that this model's task has: {}", quote(key),
                   comma_list(known, std::identity()));
  }
  return {};
}

// An object that has two texts under these keys.
Result<Text> read_named_pair(element value, std::string_view key, const char* first,
                             const char* second) {
  WEIR_LET(const Fields fields, Fields::of(value, std::format("each of \"{}\"", key)));
  WEIR_LET(const auto one, fields.required<std::string_view>(first));
  WEIR_LET(const auto other, fields.required<std::string_view>(second));
  return TextPair{std::string(one), std::string(other)};
}

Result<Text> read_question(element value, std::string_view key) {
  if (value.is_object()) return read_named_pair(value, key, "question", "context");
  return invalid("\"{}\" must hold a \"question\" and its \"context\", got {}", key,
                 describe(value));
}

Result<Text> read_text_or_pair(element value, std::string_view key) {
  if (!value.is_object()) return read_string_or_pair(value, key);
  if (value.at_key("text_pair").error() == simdjson::SUCCESS) {
    return read_named_pair(value, key, "text", "text_pair");
  }
  WEIR_LET(const element text, Fields(value.get_object().value_unsafe()).required<element>("text"));
  return read_string(text, key);
}

void append_place(float score, std::size_t start, std::size_t end, std::string& out) {
  append_float(score, out.append(R"(,"score":)"));
  out += std::format(R"(,"start":{},"end":{}}})", start, end);
}

void append_found(const Entity& entity, std::string& out) {
  append_json_string(entity.label,
                     out.append(entity.token ? R"({"entity":)" : R"({"entity_group":)"));
  if (entity.token) out += std::format(R"(,"index":{})", *entity.token);
  append_json_string(entity.word, out.append(R"(,"word":)"));
  append_place(entity.score, entity.start, entity.end, out);
}

void append_found(const FoundAnswer& answer, std::string& out) {
  append_json_string(answer.text, out.append(R"({"answer":)"));
  append_place(answer.score, answer.start, answer.end, out);
}

// A reply has a list only where the request had one, or asked for one.
template <typename Found>
void write_found(bool several, bool only_best, const TaskReply& reply, std::string& out) {
  const auto append_all = [&](const std::vector<Found>& all) {
    if (only_best) return append_found(all.front(), out);
    append_array(all, out, [&](const Found& one) { append_found(one, out); });
  };
  const auto& lists = std::get<ListOfEach<Found>>(reply.result);
  several ? append_array(lists, out, append_all) : append_all(lists.front());
}

class PipelineDecoder {
 public:
  PipelineDecoder(const Incoming& incoming, const Fields& body, const Fields& parameters,
                  TaskCall& call)
      : incoming_(&incoming),
        body_(&body),
        parameters_(&parameters),
        call_(&call),
        request_(&call.request),
        several_(body.find("inputs").transform(&element::is_array).value_or(false)) {}

  Status embed() {
    WEIR_TRY(only_parameters(*parameters_, {"normalize", "dimensions"}));
    call_->write = [](const TaskReply& reply, std::string& out) {
      append_rows(std::get<Embeddings>(reply.result).values, out);
    };
    return read_inputs(*incoming_, *body_, "inputs", *request_, read_string_or_ids,
                       &element::is_number);
  }

  Status classify() {
    WEIR_TRY(only_parameters(*parameters_, {"top_k", "function_to_apply", "raw_scores"}));
    WEIR_TRY(read_inputs(*incoming_, *body_, "inputs", *request_, read_text_or_pair, nullptr));
    WEIR_LET(const auto scoring, read_word(*parameters_, "function_to_apply", kScoringNames));
    if (scoring) request_->scoring = static_cast<Scoring>(*scoring);
    request_->raw_regression = true;
    const bool images = !request_->images.empty();
    WEIR_LET(const std::size_t top,
             read_top(*parameters_, "top_k", images ? kUsualImageLabels : SIZE_MAX));
    call_->write = [top, lists = several_ || !images](const TaskReply& reply, std::string& out) {
      const auto& scores = std::get<Scores>(reply.result);
      lists ? append_label_lists(scores, top, out) : append_labels(scores, 0, top, out);
    };
    return {};
  }

  Status tag() {
    TagOptions& options = request_->tagging;
    WEIR_TRY(only_parameters(*parameters_, {"aggregation_strategy", "ignore_labels", "stride"}));
    WEIR_LET(const auto strategy,
             read_word(*parameters_, "aggregation_strategy", kAggregationNames));
    if (strategy) options.aggregation = static_cast<Aggregation>(*strategy);
    WEIR_LET(const auto ignored, parameters_->optional<simdjson::dom::array>("ignore_labels"));
    if (ignored) {
      if (ignored->size() > kMaxTexts) {
        return invalid("\"ignore_labels\" may have {} labels", kMaxTexts);
      }
      options.ignored_labels.clear();
      for (const element label : *ignored) {
        WEIR_LET(Text text, read_string(label, "ignore_labels"));
        options.ignored_labels.push_back(std::get<std::string>(std::move(text)));
      }
    }
    WEIR_TRY(read_count(*parameters_, "stride", request_->stride));
    WEIR_LET(request_->texts, read_texts(*body_, "inputs", read_string));
    call_->write = std::bind_front(write_found<Entity>, several_, false);
    return {};
  }

  Status answer() {
    AnswerOptions& options = request_->answering;
    // transformers ignores the last.
    WEIR_TRY(only_parameters(*parameters_,
                             {"top_k", "doc_stride", "max_answer_len", "max_seq_len",
                              "handle_impossible_answer", "align_to_words", "max_question_len"}));
    WEIR_LET(options.top_k, read_top(*parameters_, "top_k", 1));
    WEIR_LET(options.max_tokens, read_top(*parameters_, "max_answer_len",
                                          static_cast<std::size_t>(options.max_tokens)));
    WEIR_TRY(read_count(*parameters_, "doc_stride", request_->stride));
    WEIR_TRY(read_count(*parameters_, "max_seq_len", request_->max_length));
    WEIR_TRY(read_flag(*parameters_, "handle_impossible_answer", options.allow_none));
    WEIR_TRY(read_flag(*parameters_, "align_to_words", options.whole_words));
    WEIR_LET(request_->texts, read_texts(*body_, "inputs", read_question));
    call_->write = std::bind_front(write_found<FoundAnswer>, several_, options.top_k == 1);
    return {};
  }

 private:
  const Incoming* incoming_;
  const Fields* body_;
  const Fields* parameters_;
  TaskCall* call_;
  TaskRequest* request_;
  bool several_;
};

bool inputs_have(const Fields& body, std::string_view key) {
  element first = body.find("inputs").value_or(element());
  if (!body.find("inputs") || (first.is_array() && first.at(0).get(first) != simdjson::SUCCESS)) {
    return false;
  }
  return first.at_key(key).error() == simdjson::SUCCESS;
}

// The call, or else the decoder of the route that has this task.
Result<std::variant<TaskCall, TaskDecoder>> read_pipeline(const Incoming& incoming) {
  BodyParser parser;
  WEIR_LET(const Fields body, parse_body(incoming, parser));
  if (body.find("query")) return decode_rerank;
  if (inputs_have(body, "source_sentence")) return decode_similarity;
  const bool images = has_image_body(incoming) || holds_images(incoming, body, "inputs");
  WEIR_LET(Task task, inputs_have(body, "question") ? Task::answer : incoming.usual_task(images));
  if (task == Task::embed_sparse) return decode_embed_sparse;
  if (task == Task::rerank) task = Task::predict;

  WEIR_LET(const auto given, body.optional<simdjson::dom::object>("parameters"));
  const Fields parameters(given);
  for (const char* key :
       {"aggregation_strategy", "ignore_labels", "stride", "doc_stride", "function_to_apply"}) {
    if (body.find(key)) return invalid("\"{}\" belongs in \"parameters\"", key);
  }
  WEIR_LET(TaskCall call, begin_lenient_call(body, task));
  WEIR_TRY(read_task_options(parameters, call.request));
  if (parameters.find("truncation")) {
    WEIR_LET(call.request.truncate, parameters.optional<bool>("truncation"));
  }
  PipelineDecoder decoder(incoming, body, parameters, call);
  if (task == Task::embed) WEIR_TRY(decoder.embed());
  if (task == Task::predict) WEIR_TRY(decoder.classify());
  if (task == Task::tag) WEIR_TRY(decoder.tag());
  if (task == Task::answer) WEIR_TRY(decoder.answer());
  return call;
}

}  // namespace

Result<TaskCall> decode_pipeline(const Incoming& incoming) {
  WEIR_LET(auto read, read_pipeline(incoming));
  if (const auto* decode = std::get_if<TaskDecoder>(&read)) return (*decode)(incoming);
  return std::get<TaskCall>(std::move(read));
}

}  // namespace weir::http
