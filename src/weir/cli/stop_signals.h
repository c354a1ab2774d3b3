#pragma once

namespace weir::cli {

// The first SIGINT or SIGTERM after this ends wait_for_stop(). A second one kills as usual.
void catch_stop_signals();
void wait_for_stop();

}  // namespace weir::cli
