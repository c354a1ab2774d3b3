#include "weir/server/tracing/span.h"

#include <opentelemetry/trace/context.h>
#include <opentelemetry/trace/propagation/http_trace_context.h>

#include <utility>

#include "weir/base/json.h"

namespace weir {
namespace {

namespace otel = opentelemetry;
using SharedTracer = otel::nostd::shared_ptr<otel::trace::Tracer>;

otel::nostd::string_view borrowed(std::string_view text) { return {text.data(), text.size()}; }

// Names and errors can hold a client's bytes, and a collector refuses a whole batch for bad UTF-8.
std::string as_utf8(std::string_view text) { return Json::parse(dump(text)); }

class HeaderCarrier final : public otel::context::propagation::TextMapCarrier {
 public:
  explicit HeaderCarrier(TraceHeaders headers) : headers_(headers) {}

  [[nodiscard]] otel::nostd::string_view Get(otel::nostd::string_view key) const noexcept override {
    return borrowed(key == "traceparent" ? headers_.traceparent : headers_.tracestate);
  }
  void Set(otel::nostd::string_view, otel::nostd::string_view) noexcept override {}

 private:
  TraceHeaders headers_;
};

class OtelSpan final : public Span {
 public:
  static Trace start(const SharedTracer& tracer, std::string_view name, Time time,
                     otel::trace::StartSpanOptions options) {
    options.start_steady_time = time;
    options.start_system_time = std::chrono::system_clock::now() - (Clock::now() - time);
    return std::make_shared<OtelSpan>(tracer, tracer->StartSpan(as_utf8(name), options));
  }

  OtelSpan(SharedTracer tracer, otel::nostd::shared_ptr<otel::trace::Span> span)
      : tracer_(std::move(tracer)), span_(std::move(span)) {}

  [[nodiscard]] bool sampled() const { return span_->IsRecording(); }

  Trace child(std::string_view name, Time time) override {
    return start(tracer_, name, time, {.parent = span_->GetContext()});
  }

  void set(std::string_view key, std::variant<std::string_view, std::int64_t> value) override {
    if (const auto* text = std::get_if<std::string_view>(&value)) {
      span_->SetAttribute(borrowed(key), as_utf8(*text));
    } else {
      span_->SetAttribute(borrowed(key), std::get<std::int64_t>(value));
    }
  }

  void fail(std::string_view why) override {
    span_->SetStatus(otel::trace::StatusCode::kError, as_utf8(why));
  }

  void end(Time time) override { span_->End({.end_steady_time = time}); }

 private:
  SharedTracer tracer_;
  otel::nostd::shared_ptr<otel::trace::Span> span_;
};

}  // namespace

RequestRecord::Tracer tracer_on(SharedTracer tracer) {
  return [tracer = std::move(tracer)](std::string_view name, Time time, TraceHeaders headers) {
    otel::context::Context none;
    const auto caller =
        otel::trace::propagation::HttpTraceContext().Extract(HeaderCarrier(headers), none);
    const Trace span = OtelSpan::start(tracer, name, time,
                                       {.parent = otel::trace::GetSpan(caller)->GetContext(),
                                        .kind = otel::trace::SpanKind::kServer});
    return static_cast<const OtelSpan&>(*span).sampled() ? span : nullptr;
  };
}

}  // namespace weir
