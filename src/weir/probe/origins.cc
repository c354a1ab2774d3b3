#include "weir/probe/origins.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "weir/probe/dump/names.h"

namespace weir {

bool Origins::see(const Operator& ran, std::span<const Summary> outputs,
                  const std::function<Summary(const Operand&)>& summary_of) {
  const SharedOrigin inside = take_from_body(ran);
  bool is_origin = false;
  for (const auto [output, summary] : std::views::zip(ran.outputs, outputs)) {
    const std::optional<std::int64_t> index = place_in(summary);
    if (!index) continue;
    bool inherited = false;
    SharedOrigin any;
    SharedOrigin in_place;  // Of an input that has one in that very element, as Where's may not.
    for (const Operand& input : ran.inputs) {
      if (!place_in(summary_of(input))) continue;
      inherited = true;
      const auto held = holders_.find({ran.kernel, input.name});
      if (held == holders_.end() && input.constant) continue;
      const SharedOrigin origin = held != holders_.end() ? held->second.origin : carried_round(ran);
      keep_earlier(any, origin);
      if (has_one_at(input, output, *index)) keep_earlier(in_place, origin);
    }
    SharedOrigin origin = in_place ? in_place : any;
    if (inside) origin = inside;
    if (!origin) {
      const auto loop = std::ranges::find_last(ran.path, kIteration, &Step::name);
      const auto turn = loop.empty() ? std::nullopt : std::optional(loop.front().id);
      origin = std::make_shared<Origin>(
          count_++, Sighting{ran.path.back().name, ran.type, id_of(ran.path), output.name, *index,
                             turn, inherited, ran.kernel});
      if (!first_) first_ = origin->sighting;
      is_origin = true;
    }
    Holder& holder =
        holders_.try_emplace({ran.kernel, output.name}, origin, ran.path.size()).first->second;
    holder.read = false;
    deepest_ = std::max(deepest_, ran.path.size());
  }
  for (const Operand& input :
       ran.inputs | std::views::take(holders_.empty() ? 0 : ran.inputs.size())) {
    const auto held = holders_.find({ran.kernel, input.name});
    if (held != holders_.end()) held->second.read = true;
  }
  return is_origin;
}

std::optional<Sighting> Origins::behind(std::span<const std::string> outputs) const {
  SharedOrigin origin;
  for (const bool kernel : {false, true}) {
    for (const std::string& name : outputs) {
      const auto held = holders_.find({kernel, name});
      if (held != holders_.end()) keep_earlier(origin, held->second.origin);
    }
  }
  return origin ? std::optional(origin->sighting) : std::nullopt;
}

void Origins::keep_earlier(SharedOrigin& known, const SharedOrigin& other) {
  if (other && (!known || other->order < known->order)) known = other;
}

std::optional<std::int64_t> Origins::place_in(const Summary& summary) const {
  return of_ == Of::nan ? summary.first_nan : summary.first_inf;
}

bool Origins::has_one_at(const Operand& input, const Operand& output, std::int64_t index) const {
  if (input.device || input.array.shape() != output.array.shape()) return false;
  double value = 0;
  decode(input.array, index, {&value, 1});
  return of_ == Of::nan ? std::isnan(value) : std::isinf(value);
}

// What ran inside an If or a Loop has just ended. Its results are likeliest those that nothing
// read.
Origins::SharedOrigin Origins::take_from_body(const Operator& ran) {
  if (deepest_ <= ran.path.size()) return nullptr;
  deepest_ = ran.path.size();
  SharedOrigin any;
  SharedOrigin unread;
  std::erase_if(holders_, [&](const auto& entry) {
    const Holder& holder = entry.second;
    if (entry.first.first != ran.kernel || holder.depth <= ran.path.size()) return false;
    keep_earlier(any, holder.origin);
    if (!holder.read) keep_earlier(unread, holder.origin);
    return true;
  });
  return unread ? unread : any;
}

// A loop's body gets its state under a name of its own, from the turn before or from outside.
Origins::SharedOrigin Origins::carried_round(const Operator& ran) const {
  SharedOrigin origin;
  if (!std::ranges::contains(ran.path, kIteration, &Step::name)) return origin;
  for (const auto& [name, holder] : holders_) {
    if (name.first == ran.kernel && !holder.read) keep_earlier(origin, holder.origin);
  }
  return origin;
}

}  // namespace weir
