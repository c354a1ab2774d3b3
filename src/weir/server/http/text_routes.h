#pragma once

#include "weir/server/http/router.h"

namespace weir::http {

// OpenAI's routes for text, and text-embeddings-inference's.
Routes text_routes(Service& service);

}  // namespace weir::http
