#include "weir/repository/hub/disk.h"

#include <unistd.h>

#include <future>

#include "weir/base/testing.h"
#include "weir/repository/hub/digest.h"

namespace weir::hub {
namespace {

using testing::error_of;
using ::testing::HasSubstr;
using testing::must;

class Disk : public ::testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder_); }

  const std::filesystem::path folder_ =
      std::format("{}weir-hub-{}", ::testing::TempDir(), getpid());
  const std::filesystem::path path_ = folder_ / "file";
};

TEST_F(Disk, AWaitForALockEndsWithItsRelease) {
  std::optional holder = must(OpenFile::lock(path_, {}));
  auto waiter = std::async(std::launch::async, [&] { return OpenFile::lock(path_, {}); });
  holder.reset();
  EXPECT_TRUE(waiter.get());
}

TEST_F(Disk, AWaitForALockEndsWithAStop) {
  const OpenFile holder = must(OpenFile::lock(path_, {}));
  std::stop_source stop;
  auto waiter =
      std::async(std::launch::async, [&] { return OpenFile::lock(path_, stop.get_token()); });
  stop.request_stop();
  EXPECT_THAT(error_of(waiter.get()), HasSubstr("stopped"));
}

TEST_F(Disk, HashesAsGitAndLfsDo) {
  must(must(OpenFile::open(path_)).write(0, "hello\n"));
  EXPECT_EQ(must(digest(path_, {.size = 6}, {})), "ce013625030ba8dba906f756967f9e9ca394464a");
  EXPECT_EQ(must(digest(path_, {.size = 6, .lfs_sha256 = "any"}, {})),
            "5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03");
}

}  // namespace
}  // namespace weir::hub
