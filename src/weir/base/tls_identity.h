#pragma once

#include <string>

namespace weir {

// What a server shows its clients under TLS, as PEM.
struct TlsIdentity {
  std::string certificates;  // Its own first.
  std::string key;
};

}  // namespace weir
