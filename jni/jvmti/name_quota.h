// Bounds the names that are kept of what a program may generate without end. Past a quota, names of one form
// share a name with a `*` in it: "pkg.Script*.run".
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "platform/base/intern_table.h"

namespace nmtx::jni {

// "Script*" for "Script17", and "Proxy$*" for "Proxy$x7Gq".
std::string without_numbers(std::string_view name);

// Safe inside a hook.
class NameQuota {
 public:
  // A group is named by a hash.
  uint32_t used(uint64_t group) const {
    const uint32_t id = groups_.find({group});
    return id != 0 ? groups_[id].count.load() : 0;
  }
  void use(uint64_t group) { groups_[groups_.intern({group})].count++; }

 private:
  struct Group {
    struct Key {
      uint64_t hash() const { return value; }
      bool operator==(const Key&) const = default;

      uint64_t value = 0;
    } key;
    std::atomic<uint32_t> count{0};
  };

  base::InternTable<Group, 1U << 20> groups_;
};

}  // namespace nmtx::jni
