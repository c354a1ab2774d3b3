#pragma once

#include <functional>
#include <string>

#include "weir/server/http/message.h"
#include "weir/server/service.h"

// Requests of text or images, in each protocol that clients have for them.
namespace weir::http {

inline constexpr std::size_t kMaxTexts = 2048;  // In one request, as at OpenAI.

// What a decoder is given. The body must have been allocated with kBodySlack to spare.
struct Incoming {
  const HttpRequest& request;
  std::string id;
  // These ask about the model that will answer: see Service::expects_images() and find_for().
  std::function<bool()> expects_images;
  std::function<Result<Task>(bool images)> usual_task;
};

struct TaskCall {
  using Writer = std::function<void(const TaskReply&, std::string& out)>;

  TaskRequest request;
  Request options;
  Writer write;
  std::size_t repeated_bytes = 0;  // Of the request, that the reply has again.
};

using TaskDecoder = Result<TaskCall> (*)(const Incoming&);

// OpenAI's.
Result<TaskCall> decode_embeddings(const Incoming& incoming);
Response openai_error(const Error& error);

// text-embeddings-inference's.
Result<TaskCall> decode_embed(const Incoming& incoming);
Result<TaskCall> decode_embed_all(const Incoming& incoming);
Result<TaskCall> decode_embed_sparse(const Incoming& incoming);
Result<TaskCall> decode_similarity(const Incoming& incoming);
Result<TaskCall> decode_rerank(const Incoming& incoming);
Result<TaskCall> decode_predict(const Incoming& incoming);
Result<TaskCall> decode_tokenize(const Incoming& incoming);
Result<TaskCall> decode_token_ids(const Incoming& incoming);
Response tei_error(const Error& error);

// Hugging Face's inference API: whichever task the model has.
Result<TaskCall> decode_pipeline(const Incoming& incoming);

// Cohere's two versions. Jina's is the first.
Result<TaskCall> decode_rerank_v1(const Incoming& incoming);
Result<TaskCall> decode_rerank_v2(const Incoming& incoming);
Result<TaskCall> decode_embed_v1(const Incoming& incoming);
Result<TaskCall> decode_embed_v2(const Incoming& incoming);
Response cohere_error(const Error& error);

}  // namespace weir::http
