#include "guards.h"

#include <regex>
#include <sstream>

namespace weir::libtorch {

Guards::Guards(const std::string& wrapper) {
  constexpr std::size_t kLongestCheck = 300;  // Longer lines hold kernels and constants.
  const std::regex handle(R"((\w+) = ConstantHandle\(input_handles\[(\d+)\]\))");
  const std::regex type(R"re((\w+)_expected_dtype << "\(at::k(\w+)\))re");
  const std::regex fixed(R"(if \((\d+) != (\w+)_size\[(\d+)\]\))");
  const std::regex bound(R"(if \((\w+)_size\[(\d+)\] ([<>]) (\d+)\))");
  const std::regex sizes(R"(assert_size_stride\((\w+), \{([^}]*)\})");
  const std::regex item(R"([^, ][^,]*)");

  std::map<std::string, Input*> named;
  Input other;  // Takes what is said of any tensor that is not an input.
  const auto input = [&](const std::string& name) {
    return named.contains(name) ? named[name] : &other;
  };
  std::istringstream lines(wrapper);
  std::smatch found;
  for (std::string line; std::getline(lines, line);) {
    if (line.size() > kLongestCheck || line.find("arg") == std::string::npos) continue;
    if (std::regex_search(line, found, handle)) {
      named[found[1]] = &inputs_[std::stoul(found[2])];
    } else if (std::regex_search(line, found, type)) {
      input(found[1])->type = scalar_type_called(found[2]);
    } else if (std::regex_search(line, found, fixed)) {
      input(found[2])->axes[std::stol(found[3])] = {std::stol(found[1]), std::stol(found[1])};
    } else if (std::regex_search(line, found, bound)) {
      Range& range = input(found[1])->axes[std::stol(found[2])];
      (found[3] == "<" ? range.least : range.most) = std::stol(found[4]);
      // The compiler assumes 2 of every axis that varies, and torch.export lets 1 pass too.
      if (range.least == 2) range.least = 1;
    } else if (std::regex_search(line, found, sizes)) {
      input(found[1])->symbols = {std::sregex_token_iterator(found[2].first, found[2].second, item),
                                  {}};
    }
  }
}

void Guards::check(const std::vector<Given>& inputs) const {
  std::map<std::string, std::int64_t> symbols;
  for (const auto& [position, assumed] : inputs_) {
    const Given& input = inputs.at(position);
    const auto refuse = [&](const auto&... rule) {
      fail(WEIR_INVALID, "input '", input.name, "' is ", name_of(input.type), " of shape ",
           input.shape, ", but the package was compiled for ", rule...);
    };
    if (assumed.type != at::ScalarType::Undefined && assumed.type != input.type) {
      refuse(name_of(assumed.type));
    }
    if (!assumed.symbols.empty() && assumed.symbols.size() != input.shape.size()) {
      refuse(assumed.symbols.size(), " axes");
    }
    for (const auto& [axis, range] : assumed.axes) {
      if (axis >= std::ssize(input.shape)) refuse("more axes");
      const std::int64_t size = input.shape[axis];
      if (range.least == range.most && size != range.least) {
        refuse("exactly ", range.least, " along axis ", axis,
               "; declare that size, or export with a dynamic axis");
      }
      if (size == WEIR_UNKNOWN) continue;
      if (size < range.least) refuse("at least ", range.least, " along axis ", axis);
      if (size > range.most) refuse("at most ", range.most, " along axis ", axis);
    }
    for (std::size_t axis = 0; axis < assumed.symbols.size(); ++axis) {
      const std::int64_t size = input.shape[axis];
      if (size == WEIR_UNKNOWN) continue;
      const std::int64_t other = symbols.try_emplace(assumed.symbols[axis], size).first->second;
      if (size != other) refuse("axis ", axis, " to match another, of size ", other);
    }
  }
}

}  // namespace weir::libtorch
