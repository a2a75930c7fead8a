#include "src/allocators/mimalloc.h"

namespace nmtx::allocators {
namespace {

// It has no figures, since it counts its blocks only in a debug build.
class Mimalloc final : public AllocatorDriver {
 public:
  using AllocatorDriver::AllocatorDriver;

  bool is_present() const { return collect_ != nullptr; }

  std::string_view name() const override { return "mimalloc"; }
  bool may_use_break() const override { return false; }

  base::AddressRange extent_of(uintptr_t block, uint64_t requested) const override {
    const uint64_t size = std::max<uint64_t>(requested, 1);
    return {block, block + std::max<uint64_t>(size, good_size_ != nullptr ? good_size_(size) : 0)};
  }

  std::string_view trim() const override {
    // It does nothing on a thread that has never allocated.
    if (thread_init_ != nullptr) thread_init_();
    collect_(true);
    return "mi_collect";
  }

 private:
  void (*collect_)(bool) = function_in<void(bool)>(library(), "mi_collect");
  void (*thread_init_)() = function_in<void()>(library(), "mi_thread_init");
  size_t (*good_size_)(size_t) = function_in<size_t(size_t)>(library(), "mi_good_size");
};

}  // namespace

std::unique_ptr<AllocatorDriver> find_mimalloc(std::string_view library) {
  auto driver = std::make_unique<Mimalloc>(library);
  return driver->is_present() ? std::move(driver) : nullptr;
}

}  // namespace nmtx::allocators
