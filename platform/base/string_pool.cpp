#include "platform/base/string_pool.h"

#include <atomic>
#include <functional>
#include <new>

#include "platform/base/immortal.h"
#include "platform/base/intern_table.h"

namespace nmtx::base {
namespace {

struct Text {
  uint64_t hash() const { return std::hash<std::string_view>()(view); }
  bool operator==(const Text&) const = default;

  std::string_view view;
};

struct PooledText {
  Text key;
};

class StringPool {
 public:
  std::string_view intern(std::string_view text) {
    const uint32_t id = table_.intern({text}, [&](PooledText& entry) { entry.key.view = copy(text); });
    if (id != 0) return table_[id].key.view;
    count_lost_name();
    return kStringPoolOverflow;
  }

  size_t bytes() const { return bytes_ + table_.bytes(); }

 private:
  std::string_view copy(std::string_view text) {
    if (bytes_ + text.size() >= kStringPoolLimit) throw std::bad_alloc();
    char* stored = new char[text.size() + 1];
    stored[text.copy(stored, text.size())] = '\0';
    bytes_ += text.size() + 1;
    return {stored, text.size()};
  }

  InternTable<PooledText, 1U << 22, LockRank::StringPool> table_;
  std::atomic<size_t> bytes_{0};
};

constinit std::atomic<size_t> lost{0};

}  // namespace

std::string_view intern(std::string_view text) noexcept try {
  return immortal<StringPool>().intern(text);
} catch (const std::bad_alloc&) {
  count_lost_name();
  return kStringPoolOverflow;
}

size_t string_pool_bytes() noexcept { return immortal<StringPool>().bytes(); }

void count_lost_name() noexcept { lost++; }

size_t lost_names() noexcept { return lost; }

}  // namespace nmtx::base
