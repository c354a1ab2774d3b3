#pragma once

#include <filesystem>
#include <string_view>

#include "weir/base/error.h"
#include "weir/repository/hub/client.h"
#include "weir/repository/hub/fetch.h"
#include "weir/repository/hub/listing.h"

namespace weir::hub {

// Creates `blob`, by way of BLOB.incomplete, once it has the size and the hash of `file`. Resumes
// what an earlier call left there. The caller holds the blob's lock.
Status download(Client& client, std::string_view commit, const File& file,
                const std::filesystem::path& blob, const FetchOptions& options);

}  // namespace weir::hub
