#include "jni/jvmti/method_ids.h"

#include <algorithm>
#include <functional>

namespace nmtx::jni {

void MethodIds::add(JNIEnv* env, jclass type, std::span<const jmethodID> ids) {
  if (ids.empty()) return;
  Class added{nullptr, {ids.begin(), ids.end()}};
  std::ranges::sort(added.ids, std::less());
  const std::lock_guard lock(mutex_);
  if (ids_added_ > ids_kept_) forget_unloaded(env);
  classes_.push_back(std::move(added));
  classes_.back().type = env->NewWeakGlobalRef(type);
  env->ExceptionClear();
  ids_added_ += ids.size();
}

void MethodIds::forget_unloaded(JNIEnv* env) {
  constexpr uint64_t kBytesForEachLoader = 128;
  ids_kept_ = ids_added_ = 0;
  std::erase_if(classes_, [&](const Class& each) {
    if (env->IsSameObject(each.type, nullptr) == JNI_FALSE) {
      ids_kept_ += each.ids.size();
      return false;
    }
    env->DeleteWeakGlobalRef(each.type);
    stranded_bytes_ += kBytesForEachLoader + each.ids.size() * sizeof(jmethodID);
    return true;
  });
}

jclass MethodIds::hold_class_of(JNIEnv* env, jmethodID method) {
  const std::lock_guard lock(mutex_);
  const auto owner = std::find_if(classes_.rbegin(), classes_.rend(), [&](const Class& each) {
    return std::ranges::binary_search(each.ids, method, std::less());
  });
  return owner != classes_.rend() ? static_cast<jclass>(env->NewLocalRef(owner->type)) : nullptr;
}

}  // namespace nmtx::jni
