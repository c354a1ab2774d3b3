#include "weir/base/cgroup.h"

#include "weir/base/testing.h"

namespace weir {
namespace {

TEST(CpuQuota, IsTheLeastOfAGroupAndItsAncestors) {
  const testing::ScratchFolder root;
  root.write("proc/self/cgroup", "0::/pods/a:b/c\n");
  EXPECT_EQ(cpu_quota(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/pods/a:b/c/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu_quota(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/pods/a:b/cpu.max", "400000 100000\n");
  EXPECT_EQ(cpu_quota(root.path()), 4);
  root.write("sys/fs/cgroup/pods/cpu.max", "75000 50000\n");
  EXPECT_EQ(cpu_quota(root.path()), 1.5);
}

TEST(CpuQuota, ReadsVersionOneAtTheTopOfAContainersMount) {
  const testing::ScratchFolder root;
  root.write("proc/self/cgroup", "5:cpuset:/docker/1\n4:cpu,cpuacct:/docker/1\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cpu_quota(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "300000\n");
  EXPECT_EQ(cpu_quota(root.path()), 3);
}

TEST(MemoryLimit, IsTheLeastOfAGroupAndItsAncestorsInEitherVersion) {
  const testing::ScratchFolder root;
  root.write("proc/self/cgroup", "0::/pods/a\n");
  root.write("sys/fs/cgroup/pods/a/memory.max", "max\n");
  EXPECT_EQ(memory_limit(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/pods/memory.max", "1073741824\n");
  EXPECT_EQ(memory_limit(root.path()), 1U << 30U);
  root.write("proc/self/cgroup", "4:memory:/docker/1\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
  EXPECT_EQ(memory_limit(root.path()), 5000);
}

}  // namespace
}  // namespace weir
