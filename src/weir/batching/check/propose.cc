#include "weir/batching/check/propose.h"

#include <algorithm>
#include <functional>
#include <tuple>

#include "weir/base/text.h"

namespace weir {
namespace {

// Which axis of an input counts samples, if any does.
using Chooser = std::function<std::optional<std::size_t>(const TensorSpec&)>;

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](auto word) { return equal_ignoring_case(name, word); });
}

bool names_length(const Axis& axis) {
  return is_one_of(axis.name, {"l", "t", "s", "h", "w"}) ||
         mentions(axis.name, {"seq", "len", "time", "frame", "token", "width", "height"});
}

bool variable_at(const TensorSpec& spec, std::size_t axis) {
  return axis < spec.axes.size() && spec.axes[axis].variable();
}

// The name that the model gives its batch axis, where one leaves no doubt.
std::optional<std::string> batch_name(const Signature& signature) {
  for (const TensorSpec& input : signature.inputs) {
    for (const Axis& axis : input.axes) {
      if (mentions(axis.name, {"batch"})) return axis.name;
    }
  }
  for (const TensorSpec& input : signature.inputs) {
    if (variable_at(input, 0) && is_one_of(input.axes[0].name, {"n", "b", "bs"})) {
      return input.axes[0].name;
    }
  }
  return std::nullopt;
}

Chooser by_name(std::string name) {
  return [name = std::move(name)](const TensorSpec& spec) -> std::optional<std::size_t> {
    const auto found = std::ranges::find(spec.axes, name, &Axis::name);
    if (name.empty() || found == spec.axes.end()) return std::nullopt;
    return found - spec.axes.begin();
  };
}

Chooser by_position(std::size_t axis, const Chooser& preferred = by_name("")) {
  return [=](const TensorSpec& spec) {
    return preferred(spec).or_else(
        [&] { return variable_at(spec, axis) ? std::optional(axis) : std::nullopt; });
  };
}

// Beside [batch, ...], a recurrent state is [layers, batch, width].
std::optional<std::size_t> first_variable(const TensorSpec& spec) {
  const auto found = std::ranges::find_if(spec.axes, &Axis::variable);
  if (found == spec.axes.end()) return std::nullopt;
  return found - spec.axes.begin();
}

Chooser by_fixed_size(std::int64_t size, std::size_t least_rank) {
  return [=](const TensorSpec& spec) {
    return spec.axes.size() >= least_rank && spec.axes[0].size == size ? std::optional(0UZ)
                                                                       : std::nullopt;
  };
}

std::vector<Chooser> batch_axis_choosers(const Signature& signature) {
  if (const auto name = batch_name(signature)) {
    return {by_position(0, by_name(*name)), by_name(*name)};
  }

  const TensorSpec& main = *std::ranges::max_element(
      signature.inputs, {}, [](const TensorSpec& input) { return input.axes.size(); });
  if (main.axes.empty()) return {};
  std::vector<Chooser> choosers;
  if (main.axes[0].size > 1) {
    choosers = {by_fixed_size(main.axes[0].size, 1), by_fixed_size(main.axes[0].size, 2)};
  }
  // The columns of a plain matrix may be independent, but they are not what anyone calls samples.
  const bool plain_matrix =
      main.axes.size() == 2 && variable_at(main, 0) && !names_length(main.axes[0]);
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < (plain_matrix ? 1 : main.axes.size()); ++axis) {
    if (variable_at(main, axis) && (axis == 0 || !names_length(main.axes[axis]))) {
      axes.push_back(axis);
    }
  }
  std::ranges::stable_partition(axes, [&](auto axis) { return !names_length(main.axes[axis]); });
  for (const std::size_t axis : axes) {
    const Chooser along = by_position(axis, by_name(main.axes[axis].name));
    // Beside [time, batch, ...], a list of one value a sample has its batch first.
    choosers.emplace_back([along](const TensorSpec& spec) {
      return spec.axes.size() == 1 ? by_position(0)(spec) : along(spec);
    });
    choosers.push_back(along);
    choosers.push_back(by_name(main.axes[axis].name));
  }
  const auto batch_first = [](const TensorSpec& input) { return variable_at(input, 0); };
  if (std::ranges::any_of(signature.inputs, batch_first)) choosers.emplace_back(first_variable);
  choosers.push_back(by_position(0));
  if (main.axes[0].size == 1) choosers.push_back(by_fixed_size(1, std::min(main.axes.size(), 2UZ)));
  return choosers;
}

Contract dense_contract(const Signature& signature, const Chooser& choose) {
  Contract contract = unbatched(signature);
  for (InputLayout& input : contract.inputs) {
    if (const auto axis = choose(input.spec)) {
      input.kind = Kind::dense;
      input.batch_axis = *axis;
    }
  }
  return contract;
}

// Pairs each input with the offsets whose name is most like its own.
Contract packed_contract(const Signature& signature, LodForm form) {
  Contract contract = dense_contract(signature, by_position(0));
  std::vector<std::size_t> spellings;
  for (std::size_t i = 0; i < contract.inputs.size(); ++i) {
    InputLayout& input = contract.inputs[i];
    const bool named =
        form == LodForm::counts
            ? mentions(input.spec.name, {"len", "count"})
            : mentions(input.spec.name, {"offset", "lod", "cu_seq", "indptr", "splits"});
    if (!named || input.kind != Kind::dense || input.spec.axes.size() != 1 ||
        !is_integer(input.spec.dtype)) {
      continue;
    }
    input.kind = Kind::offsets;
    input.form = form;
    spellings.push_back(i);
  }
  std::vector<const InputLayout*> first_of(contract.inputs.size());
  for (InputLayout& input : contract.inputs) {
    if (input.kind != Kind::dense || spellings.empty()) continue;
    const auto likeness = [&](std::size_t i) {
      return std::ranges::mismatch(input.spec.name, contract.inputs[i].spec.name).in1;
    };
    const std::size_t offsets = std::ranges::max(spellings, {}, likeness);
    const std::string& rows = input.spec.axes[0].name;
    const bool per_sample =
        mentions(rows, {"batch"}) ||
        (!rows.empty() && rows == contract.inputs[offsets].spec.axes[0].name) ||
        (first_of[offsets] != nullptr && rows != first_of[offsets]->spec.axes[0].name);
    if (per_sample) continue;
    input.kind = Kind::ragged;
    input.offsets = offsets;
    first_of[offsets] = &input;
  }
  return contract;
}

void impose_input_hints(Contract& contract, const Hints& hints) {
  for (InputLayout& input : contract.inputs) {
    const InputHints hint = hints.input(input.spec.name);
    if (hint.batch_axis) input.kind = Kind::dense;
    if (hint.form) input.kind = Kind::offsets;
    input.kind = hint.kind.value_or(input.kind);
    input.batch_axis = hint.batch_axis.value_or(input.batch_axis);
    input.form = hint.form.value_or(input.form);
    input.padding = hint.padding.value_or(0);
  }
  for (InputLayout& input : contract.inputs) {
    const auto name = hints.input(input.spec.name).offsets;
    if (!name) continue;
    const auto offsets =
        std::ranges::find(contract.inputs, *name, [](auto& other) { return other.spec.name; });
    input.kind = Kind::ragged;
    input.offsets = static_cast<std::size_t>(offsets - contract.inputs.begin());
    offsets->kind = Kind::offsets;
  }
}

// Settles the batch size, and says whether the inputs' kinds can hold together.
bool settle(Contract& contract) {
  std::optional<std::int64_t> size;
  for (std::size_t i = 0; i < contract.inputs.size(); ++i) {
    const InputLayout& input = contract.inputs[i];
    if (input.kind == Kind::shared) continue;
    if (input.batch_axis >= input.spec.axes.size()) return false;
    const auto cut_by_this = [&](const InputLayout& other) {
      return other.kind == Kind::ragged && other.offsets == i;
    };
    if ((input.kind == Kind::offsets) != std::ranges::any_of(contract.inputs, cut_by_this)) {
      return false;
    }
    if (input.kind == Kind::ragged && input.batch_axis != 0) return false;
    const Axis& axis = input.spec.axes[input.batch_axis];
    if (!axis.variable() && (contract.packed() || axis.size != size.value_or(axis.size))) {
      return false;
    }
    if (!axis.variable()) size = axis.size;
  }
  contract.fixed_samples = size;
  return contract.batchable() && size != 0;
}

// Gives each variable axis its entry in Lengths. Axes without a name always go by position.
bool number_lengths(Contract& contract, bool trust_names) {
  std::vector<std::pair<std::string, std::size_t>> keys;
  for (InputLayout& input : contract.inputs) {
    if (input.kind == Kind::shared) continue;
    for (std::size_t axis = 0; axis < input.spec.axes.size(); ++axis) {
      if (axis == input.batch_axis || !variable_at(input.spec, axis)) continue;
      const std::string name = trust_names ? input.spec.axes[axis].name : "";
      const std::pair key(name, name.empty() ? axis : 0);
      if (!std::ranges::contains(keys, key)) keys.push_back(key);
      input.lengths.push_back(
          {axis, static_cast<std::size_t>(std::ranges::find(keys, key) - keys.begin())});
    }
  }
  return keys.size() <= kMaxLengths;
}

Meaning guess_meaning(const Contract& contract, std::span<const InputUse> uses, std::size_t i) {
  const InputLayout& input = contract.inputs[i];
  const DType dtype = input.spec.dtype;
  if (input.kind != Kind::dense || dtype == DType::bytes) {
    return uses[i].table_rows && is_integer(dtype) ? Meaning::indices : Meaning::values;
  }
  if (!input.lengths.empty() && (dtype == DType::boolean || mentions(input.spec.name, {"mask"}))) {
    return Meaning::mask;
  }
  if (uses[i].table_rows) return Meaning::indices;
  if (!is_integer(dtype)) return Meaning::values;
  if (input.lengths.empty()) {
    return contract.lengths().any() && mentions(input.spec.name, {"len"}) ? Meaning::length
                                                                          : Meaning::values;
  }
  // Integers that index nothing, beside embeddings or features of the same length.
  for (std::size_t other = 0; other < uses.size(); ++other) {
    const bool content = uses[other].table_rows || is_floating(contract.inputs[other].spec.dtype);
    if (content && contract.inputs[other].lengths == input.lengths) return Meaning::mask;
  }
  return Meaning::values;
}

bool same_inputs(const Contract& a, const Contract& b) {
  const auto essence = [](const InputLayout& input) {
    return std::tie(input.kind, input.batch_axis, input.lengths, input.offsets, input.form);
  };
  return std::ranges::equal(a.inputs, b.inputs, {}, essence, essence);
}

}  // namespace

std::vector<Contract> propose_contracts(const Signature& signature, std::span<const InputUse> uses,
                                        const Hints& hints) {
  if (signature.inputs.empty() || !std::ranges::all_of(signature.inputs, &TensorSpec::ranked)) {
    return {};
  }
  std::vector<Contract> drafts;
  const auto draft_packed = [&](LodForm form) {
    if (Contract draft = packed_contract(signature, form); draft.packed()) {
      drafts.push_back(std::move(draft));
    }
  };
  for (const LodForm form : {LodForm::offsets, LodForm::starts, LodForm::ends}) draft_packed(form);
  for (const Chooser& choose : batch_axis_choosers(signature)) {
    drafts.push_back(dense_contract(signature, choose));
  }
  draft_packed(LodForm::counts);

  std::vector<Contract> contracts;
  for (Contract& draft : drafts) {
    impose_input_hints(draft, hints);
    if (!settle(draft)) continue;
    for (const bool trust_names : {true, false}) {
      Contract contract = draft;
      if (!number_lengths(contract, trust_names)) continue;
      if (std::ranges::any_of(contracts, std::bind_front(same_inputs, std::cref(contract)))) {
        continue;
      }
      for (std::size_t i = 0; i < contract.inputs.size(); ++i) {
        const auto hinted = hints.input(contract.inputs[i].spec.name).meaning;
        contract.inputs[i].meaning = hinted.value_or(guess_meaning(contract, uses, i));
      }
      contracts.push_back(std::move(contract));
    }
  }
  return contracts;
}

}  // namespace weir
