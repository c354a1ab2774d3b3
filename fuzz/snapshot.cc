#include <zlib.h>

#include "targets.h"
#include "weir/tables/memory_store.h"
#include "weir/tables/tables.h"

namespace weir::fuzz {

// No mutation would get past the checksum, so the input is a snapshot without one.
void snapshot(std::string_view input) {
  const auto checksum = static_cast<std::uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(input.data()), input.size()));
  std::string whole(input);
  whole.append(reinterpret_cast<const char*>(&checksum), sizeof checksum);
  tables::Tables tables(tables::make_memory_store(std::make_unique<tables::Journal>(), 64 << 20),
                        scratch_file("s", whole).parent_path());
  if (!tables.load("t", "s")) {
    require(!tables.find("t"));
    return;
  }
  require(tables.save("t", "again", {}) && tables.load("copy", "again"));
}

}  // namespace weir::fuzz
