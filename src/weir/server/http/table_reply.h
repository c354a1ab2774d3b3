#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "weir/server/http/message.h"
#include "weir/tables/snapshot.h"
#include "weir/tables/table.h"

namespace weir::http {

// About how much memory encode_pulled() needs.
std::size_t pulled_size(const tables::Pulled& pulled, bool binary);

Response encode_pulled(tables::Pulled pulled, const tables::Spec& spec, bool binary);
Response encode_outcome(tables::Outcome outcome);
Response encode_snapshot(const tables::SnapshotSummary& summary);

// These count the rows, which may block.
Result<Response> encode_table(tables::Table& table);
Result<Response> encode_tables(std::span<const std::shared_ptr<tables::Table>> tables,
                               const std::vector<std::string>& damaged);

}  // namespace weir::http
