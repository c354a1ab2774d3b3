#include "weir/server/http/routes.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "weir/base/text.h"
#include "weir/probe/viewer/describe.h"
#include "weir/probe/viewer/subtraction.h"
#include "weir/server/http/console_offload.h"
#include "weir/tensor/files/npy.h"

namespace weir::http {
namespace {

using viewer::Dumps;

Result<std::string> dump_query(const Visit& visit, std::string_view key) {
  if (auto value = visit.query(key)) return *std::move(value);
  return invalid("the query must have '{}'", key);
}

Result<std::shared_ptr<const viewer::Dump>> dump_in(const Dumps& dumps, const Visit& visit,
                                                    std::string_view key) {
  WEIR_LET(const std::string name, dump_query(visit, key));
  return dumps.open(name);
}

bool subtracts(const Visit& visit) { return visit.query("b_dump").has_value(); }

// Codes are subtracted as the real numbers that they stand for.
Result<Tensor> operand_of(const Dumps& dumps, const Visit& visit, const std::string& prefix = "") {
  WEIR_LET(const auto opened, dump_in(dumps, visit, prefix + "dump"));
  WEIR_LET(const std::string operator_id, dump_query(visit, prefix + "operator"));
  WEIR_LET(const std::string tensor, dump_query(visit, prefix + "tensor"));
  return opened->tensor(operator_id, tensor, subtracts(visit));
}

Result<viewer::Subtraction> subtraction_of(const Dumps& dumps, const Visit& visit) {
  WEIR_LET(Tensor a, operand_of(dumps, visit));
  WEIR_LET(Tensor b, operand_of(dumps, visit, "b_"));
  const auto given = visit.query("axis");
  const auto axis = given ? parse_number<std::int64_t>(*given) : viewer::Subtraction::kNumpyRule;
  if (!axis) return invalid("the axis must be a whole number, got {}", quote(given.value_or("")));
  return viewer::Subtraction::of(std::move(a), std::move(b), *axis);
}

Result<Tensor> dumped_tensor(const Dumps& dumps, const Visit& visit) {
  if (!subtracts(visit)) return operand_of(dumps, visit);
  WEIR_LET(const viewer::Subtraction difference, subtraction_of(dumps, visit));
  const std::int64_t count = element_count(difference.shape());
  if (constexpr std::int64_t kMost = kMaxDownloadBytes / sizeof(double); count > kMost) {
    return fail(Code::too_large, "a difference may have {} elements, and this has {}", kMost,
                count);
  }
  WEIR_TRY(visit.exchange->hold(packed_size(DType::fp64, count)));
  return difference.whole();
}

Status send_npy(const Visit& visit, const Tensor& array) {
  // A type that NumPy lacks is widened to at most 32 bits, or 64 if it is complex.
  const std::size_t widened = 4 * static_cast<std::size_t>(element_count(array.shape()));
  WEIR_TRY(hold_download(visit, std::max(array.bytes().size(), widened)));
  WEIR_LET(std::string file, to_npy(array));
  visit.exchange->respond({.body = std::move(file), .content_type = "application/octet-stream"});
  return {};
}

Status get_dumps(const Dumps& dumps, Visit& visit) {
  return visit.send(viewer::list_json(dumps.list(), visit.query("request")));
}

Status get_dump_start(const Dumps& dumps, Visit& visit) {
  return visit.send(viewer::start_json(dumps));
}

Status get_dump_operators(const Dumps& dumps, Visit& visit) {
  WEIR_LET(const auto opened, dump_in(dumps, visit, "dump"));
  return visit.send(viewer::operators_json(*opened));
}

Status get_dump_difference(const Dumps& dumps, Visit& visit) {
  WEIR_LET(const auto a, dump_in(dumps, visit, "a"));
  WEIR_LET(const auto b, dump_in(dumps, visit, "b"));
  return visit.send(viewer::difference_json(*a, *b));
}

Status get_dump_figures(const Dumps& dumps, Visit& visit) {
  return visit.send(dumped_tensor(dumps, visit).transform(viewer::figures_json));
}

Status get_dump_tensor(const Dumps& dumps, Visit& visit) {
  WEIR_LET(const Tensor array, dumped_tensor(dumps, visit));
  return send_npy(visit, array);
}

Status post_dump_slice(const Dumps& dumps, Visit& visit) {
  WEIR_LET(const viewer::TensorSlice slice, viewer::parse_slice(visit.request.body));
  if (subtracts(visit)) {
    WEIR_LET(const viewer::Subtraction difference, subtraction_of(dumps, visit));
    return send_npy(visit, difference.cut(slice));
  }
  WEIR_LET(const Tensor array, operand_of(dumps, visit));
  WEIR_LET(const Tensor part, viewer::cut(array, slice));
  return send_npy(visit, part);
}

Status post_figures(Visit& visit) {
  return visit.send(from_npy({.bytes = visit.request.body}).transform(viewer::figures_json));
}

}  // namespace

Routes dump_routes(std::vector<std::filesystem::path> roots) {
  const auto dumps = std::make_shared<const Dumps>(std::move(roots));
  const auto with_dumps = [&](Status (*action)(const Dumps&, Visit&)) {
    return offloaded([dumps, action](Visit& visit) { return action(*dumps, visit); });
  };
  return {
      {"GET", "/weir/dumps", Role::admin, with_dumps(get_dumps)},
      {"GET", "/weir/dumps/start", Role::admin, with_dumps(get_dump_start)},
      {"GET", "/weir/dumps/operators", Role::admin, with_dumps(get_dump_operators)},
      {"GET", "/weir/dumps/difference", Role::admin, with_dumps(get_dump_difference)},
      {"GET", "/weir/dumps/figures", Role::admin, with_dumps(get_dump_figures)},
      {"GET", "/weir/dumps/tensor", Role::admin, with_dumps(get_dump_tensor)},
      {"POST", "/weir/dumps/slice", Role::admin, with_dumps(post_dump_slice)},
      {"POST", "/weir/figures", Role::user, offloaded(post_figures)},
  };
}

}  // namespace weir::http
