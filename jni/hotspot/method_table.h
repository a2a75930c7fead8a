// Numbers Java methods by how they read, so a class that is loaded again and again adds nothing. Safe inside
// a hook.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "jni/jvmti/class_origins.h"
#include "jni/jvmti/name_quota.h"
#include "platform/base/intern_table.h"
#include "src/tracker/function_filter.h"

namespace nmtx::jni {

class MethodTable {
 public:
  // As the VM holds them.
  struct Names {
    std::string_view type;
    std::string_view method;
    std::string_view file;
  };

  struct Found {
    uint32_t id = 0;         // 0 if there is no room
    bool is_shared = false;  // it stands for many methods, and has a `*` in its name
  };

  struct Method {
    struct Key {
      uint64_t hash() const { return value; }
      bool operator==(const Key&) const = default;

      uint64_t value = 0;
    } key;
    std::string_view function;  // "pkg.Class.method", pooled like the others
    std::string_view file;
    std::string_view code_source;
    std::atomic<uint32_t> rule{0};  // the number of a run, then two bits of what its filter says
  };

  // `bytes` is the size of the allocation that met the method. It may throw bad_alloc.
  Found intern(Names names, const ClassOrigins::Origin& origin, uint64_t bytes);

  const Method& operator[](uintptr_t id) const { return methods_[static_cast<uint32_t>(id)]; }
  tracker::FunctionRule rule_for(uintptr_t id) const;

 private:
  // Nothing while the quotas leave room for the name itself.
  std::optional<std::string> shared_name(const std::string& function, std::string_view code_source,
                                         uint64_t bytes);
  uint32_t enter(uint64_t key, std::string_view function, std::string_view file,
                 std::string_view code_source);

  base::InternTable<Method, 1U << 20> methods_;
  NameQuota quota_;
};

}  // namespace nmtx::jni
