#pragma once

namespace weir::params {

class Tables {};

}  // namespace weir::params
