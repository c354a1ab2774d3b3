#include "allocator.h"

#include <new>

namespace weir::ort {
namespace {

struct HostAllocator : OrtAllocator {
  explicit HostAllocator(const WeirHost& given) : OrtAllocator(), host(&given) {
    version = ORT_API_VERSION;
    // The runtime does not look for null. Its own allocator throws too.
    Alloc = Reserve = [](OrtAllocator* self, std::size_t size) {
      void* const data = static_cast<HostAllocator*>(self)->host->allocate(size);
      return data != nullptr ? data : throw std::bad_alloc();
    };
    Free = [](OrtAllocator* self, void* data) {
      static_cast<HostAllocator*>(self)->host->release(data);
    };
    Info = [](const OrtAllocator* self) -> const OrtMemoryInfo* {
      return static_cast<const HostAllocator*>(self)->kind;
    };
  }

  const WeirHost* host;
  Ort::MemoryInfo kind = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
};

}  // namespace

void share_host_memory(Ort::Env& environment, const WeirHost& host) {
  environment.RegisterAllocator(new HostAllocator(host));  // Like the environment, it never ends.
}

}  // namespace weir::ort
