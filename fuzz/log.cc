#include "targets.h"
#include "weir/tables/storage/log_file.h"
#include "weir/tables/storage/recent_changes.h"

namespace weir::fuzz {

// No mutation would get past a checksum, so the input is also tried as a record and as a note.
void log(std::string_view input) {
  require(storage::read_log(input).end <= input.size());
  std::string file(input);
  storage::append_to_log(file, input);
  require(storage::read_log(file).end <= file.size());
  file.clear();
  storage::append_to_log(file, input);
  require(storage::read_log(file).records.at(0).bytes() == input);
  std::ignore = storage::RecentChanges::since(1, input);
}

}  // namespace weir::fuzz
