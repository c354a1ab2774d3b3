#pragma once

#include "weir/backend/runner/channel.h"

// The two ends of a twin's tap.
namespace weir::runner {

// In the runner. Blocks until the server is done with the operator.
Status send_operator(Channel& channel, const Operator& ran);

// In the server, for a message that is Message::ran.
Status receive_operator(Channel& channel, Channel::Header header, const Tap& tap);

}  // namespace weir::runner
