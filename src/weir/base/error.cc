#include "weir/base/error.h"

namespace weir {

Error Error::within(std::string_view context) const {
  return {code, std::format("{}: {}", context, message)};
}

std::unexpected<Error> vfail(Code code, std::string_view format, std::format_args args) {
  return std::unexpected(Error{code, std::vformat(format, args)});
}

}  // namespace weir
