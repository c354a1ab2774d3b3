#pragma once

#include "weir/http/router.h"

namespace weir::http {

// OpenAI's routes for text, and text-embeddings-inference's.
Routes text_routes(Service& service);

}  // namespace weir::http
