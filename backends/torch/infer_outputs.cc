#include "infer_outputs.h"

#include <ATen/ops/full.h>

#include <algorithm>
#include <array>
#include <optional>

namespace weir::libtorch {
namespace {

using backend::Spec;

// Two sizes for the variable axes of sequences, of images, and of large ones.
constexpr std::array<std::array<std::int64_t, 2>, 3> kTrialLengths = {
    {{4, 7}, {32, 64}, {224, 256}}};

Outputs try_on(Executor& executor, const Specs& inputs, std::int64_t samples, std::int64_t length,
               int value) {
  Tensors tensors;
  for (const Spec& input : inputs) {
    std::vector<std::int64_t> shape = input.shape;
    if (!shape.empty() && shape[0] == WEIR_UNKNOWN) shape[0] = samples;
    std::ranges::replace(shape, std::int64_t{WEIR_UNKNOWN}, length);
    tensors.push_back(at::full(shape, value, to_scalar_type(input.dtype)));
  }
  return executor.run(tensors);
}

// An axis is fixed only if both runs agree on it.
Specs specs_of(const Outputs& small, const std::optional<Outputs>& large) {
  Specs specs;
  for (const std::string& name : with_default_names(small.names)) {
    const at::Tensor& first = small.tensors[specs.size()];
    at::Tensor second;
    if (large && large->tensors.size() == small.tensors.size()) {
      second = large->tensors[specs.size()];
    }
    const bool comparable = second.defined() && second.dim() == first.dim();
    Spec spec;
    spec.name = name;
    spec.dtype = to_dtype(first.scalar_type());
    spec.ranked = true;
    if (!backend::carried(spec.dtype)) {
      fail(WEIR_UNSUPPORTED, "output '", name, "' is ", first.scalar_type(),
           ", which the protocol can't carry");
    }
    for (std::int64_t axis = 0; axis < first.dim(); ++axis) {
      const bool fixed = comparable && second.size(axis) == first.size(axis);
      spec.shape.push_back(fixed ? first.size(axis) : std::int64_t{WEIR_UNKNOWN});
    }
    specs.push_back(std::move(spec));
  }
  return specs;
}

// Ones are valid as ids, masks, lengths and divisors, and zeros as offsets.
std::optional<Specs> observe(Executor& executor, const Specs& inputs, std::string& first_failure) {
  for (const auto& [shorter, longer] : kTrialLengths) {
    for (const int value : {1, 0}) {
      std::optional<Outputs> small;
      std::optional<Outputs> large;
      try {
        small = try_on(executor, inputs, 2, shorter, value);
        large = try_on(executor, inputs, 3, longer, value);
      } catch (...) {
        if (first_failure.empty()) first_failure = backend::current_failure().message;
      }
      if (small) return specs_of(*small, large);
    }
  }
  return std::nullopt;
}

void impose(const Spec& declared, Spec& seen) {
  const bool other_type = declared.dtype != WEIR_DTYPE_UNKNOWN && declared.dtype != seen.dtype;
  if (other_type || (declared.ranked && declared.shape.size() != seen.shape.size())) {
    fail(WEIR_INVALID, "output '", declared.name, "' is not as declared: it is ",
         name_of(to_scalar_type(seen.dtype)), " of shape ", at::IntArrayRef(seen.shape));
  }
  seen.name = declared.name;
  if (declared.ranked) seen.shape = declared.shape;
}

}  // namespace

Names with_default_names(Names names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    const bool repeated = std::ranges::count(names, names[i]) > 1;
    if (!names[i].empty() && !repeated) continue;
    names[i] = names.size() == 1 ? "output" : "output_" + std::to_string(i);
  }
  return names;
}

Specs infer_outputs(Executor& executor, const Specs& inputs, const Specs& declared,
                    const Names& paths) {
  std::string failure;
  std::optional<Specs> seen = observe(executor, inputs, failure);
  if (!seen) {
    const auto typed = [](const Spec& spec) { return spec.dtype != WEIR_DTYPE_UNKNOWN; };
    if (!declared.empty() && std::ranges::all_of(declared, typed)) return declared;
    fail(WEIR_INVALID, "it fails on inputs of the declared datatypes and shapes (", failure,
         "). If those are right, declare its outputs too");
  }
  if (seen->empty()) fail(WEIR_UNSUPPORTED, "it returns no tensor");
  const auto places = places_of(names_of(declared), names_of(*seen), "output", paths);
  for (std::size_t i = 0; i < places.size(); ++i) impose(declared[i], (*seen)[places[i]]);
  return *std::move(seen);
}

}  // namespace weir::libtorch
