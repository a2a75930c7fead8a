// The names of the Java methods in sampled stacks. A hook may not ask the VM for them, and they are gone once
// a class is unloaded, so a thread of the tracker's fetches each as soon as it first turns up.
#pragma once

#include <jvmti.h>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "jni/jvmti/method_description.h"
#include "platform/base/mutex.h"
#include "platform/base/word_cache.h"
#include "src/tracker/vm_driver.h"

namespace nmtx::jni {

class MethodNames {
 public:
  using Describe = std::function<MethodDescription(JNIEnv*, jmethodID)>;

  // Call it once, on a Java thread of a live VM.
  void start(JavaVM* vm, jvmtiEnv* jvmti, Describe describe);

  // Call it as the VM dies. HotSpot's exit waits 300 ms for an attached thread that is in native code.
  void stop();

  // Safe inside a hook. Call it once for each new frame.
  void request(uintptr_t method) noexcept;

  // A class that is loaded again, as by a redeploy, gets new ids, which would make new stacks without end. So
  // a method that reads the same as a named one becomes its alias. Call it as a class is prepared.
  void find_aliases(jvmtiEnv* jvmti, jclass type, std::span<const jmethodID> methods,
                    std::string_view code_source);

  // Gives each alias's frame the id of its original. Safe inside a hook.
  void merge_aliases(std::span<tracker::JavaFrame> frames) const noexcept;

  void await_requested();
  std::optional<tracker::JavaFrameName> find(tracker::JavaFrame frame) const;

 private:
  struct Method {
    MethodDescription description;  // with no function until it is named
    uint32_t open_requests = 0;
    bool has_aliases = false;
  };

  bool is_named(std::string_view class_or_function) const;
  void enter(uintptr_t method, MethodDescription latest);
  void serve(JNIEnv* env);

  Describe describe_;

  // Never held during a call into the VM, where a thread may be stopped for a pause, or for good.
  mutable base::PlainMutex mutex_{base::LockRank::MethodNames};
  std::condition_variable requested_;
  std::condition_variable named_;
  std::unordered_map<uintptr_t, Method> methods_;
  std::unordered_set<std::string_view> classes_and_functions_;
  std::unordered_map<uint64_t, uintptr_t> original_by_fingerprint_;
  // An alias that is evicted only has stacks of its own.
  base::WordCache<uint64_t, 13> original_by_alias_;
  std::vector<uintptr_t> queue_;
  uint64_t request_count_ = 0;
  uint64_t named_count_ = 0;
  bool serving_ = false;
  bool stopping_ = false;
};

}  // namespace nmtx::jni
