// Short names for the places that classes are loaded from.
#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "jni/jvmti/name_quota.h"
#include "platform/base/mutex.h"

namespace nmtx::jni {

class CodeSourceNames {
 public:
  // Takes the two parts of a java.net.URL that hold no user or host. Gives "netty.jar", "WEB-INF/classes" or
  // "shop.jar!/BOOT-INF/lib/netty.jar", pooled, with more of a local path where two would be alike. It never
  // has a query or a remote path, which may hold a secret. Empty if there is nothing to name.
  std::string_view name_of(std::string_view protocol, std::string_view file);

 private:
  base::PlainMutex mutex_{base::LockRank::CodeSources};
  std::unordered_map<std::string, std::string_view> by_path_;
  std::unordered_set<std::string_view> taken_;
  NameQuota quota_;
};

}  // namespace nmtx::jni
