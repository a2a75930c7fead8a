#include "src/allocators/tcmalloc.h"

namespace nmtx::allocators {
namespace {

class Tcmalloc final : public AllocatorDriver {
 public:
  using AllocatorDriver::AllocatorDriver;

  bool is_present() const { return property_ != nullptr; }

  std::string_view name() const override { return "tcmalloc"; }

  base::AddressRange extent_of(uintptr_t block, uint64_t requested) const override {
    const uint64_t size = std::max<uint64_t>(requested, 1);
    return {block, block + std::max<uint64_t>(size, nallocx_ != nullptr ? nallocx_(size, 0) : 0)};
  }

  std::optional<AllocatorFigures> figures() const override {
    size_t held = 0;
    size_t live = 0;
    if (property_("generic.total_physical_bytes", &held) == 0 ||
        property_("generic.current_allocated_bytes", &live) == 0)
      return std::nullopt;
    return AllocatorFigures{static_cast<int64_t>(live), static_cast<int64_t>(held - std::min(held, live))};
  }

  std::string_view trim() const override {
    if (release_ == nullptr) return "";
    release_();
    return "tcmalloc's ReleaseFreeMemory";
  }

 private:
  using Property = int(const char*, size_t*);
  using Nallocx = size_t(size_t, int);

  Property* property_ = function_in<Property>(library(), "MallocExtension_GetNumericProperty");
  Nallocx* nallocx_ = function_in<Nallocx>(library(), "nallocx");
  void (*release_)() = function_in<void()>(library(), "MallocExtension_ReleaseFreeMemory");
};

}  // namespace

std::unique_ptr<AllocatorDriver> find_tcmalloc(std::string_view library) {
  auto driver = std::make_unique<Tcmalloc>(library);
  return driver->is_present() ? std::move(driver) : nullptr;
}

}  // namespace nmtx::allocators
