#include "weir/python/tasks.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <ranges>

#include "weir/python/mailbox.h"
#include "weir/python/refusal.h"
#include "weir/python/tensors.h"

namespace weir::python {
namespace {

Text to_text(PythonText& text) {
  if (auto* pair = std::get_if<1>(&text)) return TextPair{pair->first, pair->second};
  return text.index() == 0 ? Text(std::get<0>(std::move(text))) : std::get<2>(std::move(text));
}

struct ResultToPython {
  nb::object operator()(const Tensor& values) const { return nb::cast(pack({"values", {values}})); }
  nb::object operator()(const Embeddings& each) const { return (*this)(each.values); }
  nb::object operator()(const TokenVectors& each) const { return (*this)(each.texts); }
  nb::object operator()(const std::string& text) const { return to_str(text); }
  nb::object operator()(const SparseValue& each) const {
    return nb::make_tuple(each.index, each.value);
  }

  nb::object operator()(const Scores& each) const {
    const auto count = static_cast<std::size_t>(each.values.shape().back());
    return nb::make_tuple((*this)(each.values), (*this)(each.logits),
                          list_of(std::views::iota(0UZ, count),
                                  [&](std::size_t i) { return to_str((*each.labels)[i]); }));
  }
  nb::object operator()(const Entity& each) const {
    return nb::make_tuple(to_str(each.label), each.score, to_str(each.word), each.start, each.end);
  }
  nb::object operator()(const FoundAnswer& each) const {
    return nb::make_tuple(to_str(each.text), each.score, each.start, each.end);
  }
  nb::object operator()(const Token& each) const {
    return nb::make_tuple(each.id, to_str(each.text), each.special, each.start, each.stop);
  }

  template <typename T>
  nb::object operator()(const std::vector<T>& items) const {
    return list_of(items, *this);
  }
};

template <typename T>
void bind_names(nb::module_& module, const char* name, std::span<const std::string_view> names) {
  nb::enum_<T> type(module, name);
  for (const auto [i, each] : std::views::enumerate(names)) {
    type.value(std::string(each).c_str(), static_cast<T>(i));
  }
}

}  // namespace

void bind_task_request(nb::module_& module) {
  bind_names<Task>(module, "Task", kTaskNames);
  bind_names<Scoring>(module, "Scoring", kScoringNames);
  bind_names<Aggregation>(module, "Aggregation", kAggregationNames);
  nb::enum_<Side>(module, "Side").value("left", Side::left).value("right", Side::right);
  nb::class_<TagOptions>(module, "TagOptions")
      .def_rw("aggregation_strategy", &TagOptions::aggregation)
      .def_rw("ignore_labels", &TagOptions::ignored_labels);
  nb::class_<AnswerOptions>(module, "AnswerOptions")
      .def_rw("top_k", &AnswerOptions::top_k)
      .def_rw("max_answer_len", &AnswerOptions::max_tokens)
      .def_rw("handle_impossible_answer", &AnswerOptions::allow_none)
      .def_rw("align_to_words", &AnswerOptions::whole_words);
  nb::class_<TaskRequest>(module, "TaskRequest")
      .def(nb::init<Task>())
      .def_rw("query", &TaskRequest::query)
      .def_rw("prompt_name", &TaskRequest::prompt_name)
      .def_rw("truncate", &TaskRequest::truncate)
      .def_rw("truncation_direction", &TaskRequest::cut_from)
      .def_rw("max_seq_len", &TaskRequest::max_length)
      .def_rw("stride", &TaskRequest::stride)
      .def_rw("doc_stride", &TaskRequest::stride)
      .def_rw("normalize", &TaskRequest::normalize)
      .def_rw("dimensions", &TaskRequest::dimensions)
      .def_rw("scoring", &TaskRequest::scoring)
      .def_rw("special_tokens", &TaskRequest::special_tokens)
      .def_rw("tagging", &TaskRequest::tagging)
      .def_rw("answering", &TaskRequest::answering);
}

RequestHandle run_task(const Session& session, const std::string& model, TaskRequest request,
                       std::vector<PythonText> texts, const std::vector<nb::bytes>& images,
                       std::optional<Priority> priority, std::optional<double> timeout,
                       nb::object done) {
  for (PythonText& text : texts) request.texts.push_back(to_text(text));
  for (const nb::bytes& file : images) request.images.emplace_back(file.c_str(), file.size());
  request.raw_regression = !images.empty();
  const auto convert = [](const TaskReply& reply) {
    return std::visit(ResultToPython(), reply.result);
  };
  return value_of(session.service().run_task(
      model, std::move(request), {.priority = priority, .timeout = timeout.transform(from_seconds)},
      reply_to<TaskReply>(std::move(done), convert)));
}

}  // namespace weir::python
