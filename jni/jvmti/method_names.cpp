#include "jni/jvmti/method_names.h"

#include <chrono>
#include <utility>

#include "jni/jvmti/jvmti_memory.h"
#include "platform/base/string_pool.h"
#include "platform/threads.h"
#include "src/tracker/process_tracker.h"

namespace nmtx::jni {
namespace {

constexpr const char* kThreadName = "nmtx names";

// In the system's group, the thread stays out of sight of programs that count or join their own.
jobject system_thread_group(jvmtiEnv* jvmti, JNIEnv* env) {
  jint count = 0;
  JvmtiMemory<jthreadGroup> groups(jvmti);
  jvmti->GetTopThreadGroups(&count, groups.out());
  return count > 0 ? env->NewGlobalRef(groups.get()[0]) : nullptr;
}

}  // namespace

void MethodNames::enter(uintptr_t method, MethodDescription latest) {
  MethodDescription& known = methods_.at(method).description;
  if (!known.function.empty()) {
    // A redefined method keeps its id, and a frame does not tell which version ran. No line beats a wrong
    // one.
    if (latest.function == known.function && latest.fingerprint() != known.fingerprint()) known.lines.clear();
    return;
  }
  known = std::move(latest);
  try {
    original_by_fingerprint_.try_emplace(known.fingerprint(), method);
    classes_and_functions_.insert({known.function, known.function.substr(0, known.function.rfind('.'))});
  } catch (const std::bad_alloc&) {
    // It gets no aliases.
  }
}

void MethodNames::serve(JNIEnv* env) {
  std::unique_lock lock(mutex_);
  for (;;) {
    {
      base::Waiting waiting(mutex_);
      requested_.wait(waiting, [&] { return !queue_.empty() || stopping_; });
    }
    if (stopping_) return;
    for (const uintptr_t method : std::exchange(queue_, {})) {
      lock.unlock();
      MethodDescription described{base::kStringPoolOverflow};
      try {
        described = describe_(env, reinterpret_cast<jmethodID>(method));
      } catch (const std::exception&) {
        // The stand-in says so.
      }
      lock.lock();
      enter(method, std::move(described));
      methods_.at(method).open_requests--;
      named_count_++;
    }
    named_.notify_all();
  }
}

void MethodNames::start(JavaVM* vm, jvmtiEnv* jvmti, Describe describe) {
  describe_ = std::move(describe);
  JNIEnv* env = nullptr;
  if (vm->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_1_6) != JNI_OK) return;
  const auto set_serving = [this](bool serving) {
    const std::lock_guard lock(mutex_);
    named_.notify_all();
    return std::exchange(serving_, serving);
  };
  if (set_serving(true)) return;
  const auto give_up = [set_serving] {
    set_serving(false);
    tracker::report_degraded("Java names", "the thread that fetches them could not start");
  };
  const auto run = [=, this, group = system_thread_group(jvmti, env)] {
    JNIEnv* own = nullptr;
    JavaVMAttachArgs who{JNI_VERSION_1_6, const_cast<char*>(kThreadName), group};
    const tracker::Untracked untracked;
    if (vm->AttachCurrentThreadAsDaemon(reinterpret_cast<void**>(&own), &who) != JNI_OK) return give_up();
    serve(own);
    vm->DetachCurrentThread();
    set_serving(false);
  };
  if (!platform::start_background_thread(kThreadName, run)) give_up();
}

void MethodNames::stop() {
  constexpr std::chrono::milliseconds kPatience{300};
  std::unique_lock lock(mutex_);
  stopping_ = true;
  requested_.notify_one();
  base::Waiting waiting(mutex_);
  named_.wait_for(waiting, kPatience, [&] { return !serving_; });
}

void MethodNames::request(uintptr_t method) noexcept try {
  const std::lock_guard lock(mutex_);
  // A new place in a known method may be in a new version of it, so its lines are looked at again. The
  // class of an alias's original may be gone.
  const auto [known, is_new] = methods_.try_emplace(method);
  if (!is_new && (known->second.description.lines.empty() || known->second.has_aliases)) return;
  queue_.push_back(method);
  known->second.open_requests++;
  request_count_++;
  requested_.notify_one();
} catch (const std::bad_alloc&) {
  tracker::process_tracker().health().count(tracker::Event::LostStack);
}

bool MethodNames::is_named(std::string_view class_or_function) const {
  const std::lock_guard lock(mutex_);
  return classes_and_functions_.contains(class_or_function);
}

void MethodNames::find_aliases(jvmtiEnv* jvmti, jclass type, std::span<const jmethodID> methods,
                               std::string_view code_source) {
  const std::string name = class_name(jvmti, type);
  if (!is_named(name)) return;
  for (jmethodID method : methods) {
    const std::string function = name + '.' + method_name(jvmti, method);
    if (!is_named(function)) continue;
    const uint64_t fingerprint = describe_method(jvmti, type, method, function, code_source).fingerprint();
    const std::lock_guard lock(mutex_);
    const auto original = original_by_fingerprint_.find(fingerprint);
    const auto alias = reinterpret_cast<uintptr_t>(method);
    if (original == original_by_fingerprint_.end() || original->second == alias) continue;
    methods_.at(original->second).has_aliases = true;
    original_by_alias_.store(base::hash_of(alias), original->second);
  }
}

void MethodNames::merge_aliases(std::span<tracker::JavaFrame> frames) const noexcept {
  for (tracker::JavaFrame& frame : frames) {
    const uint64_t own = frame.method;
    frame.method =
        static_cast<uintptr_t>(original_by_alias_.find_or(base::hash_of(own), [own] { return own; }));
  }
}

void MethodNames::await_requested() {
  constexpr std::chrono::milliseconds kPatience{1000};
  std::unique_lock lock(mutex_);
  base::Waiting waiting(mutex_);
  named_.wait_for(waiting, kPatience, [&] { return !serving_ || named_count_ == request_count_; });
}

std::optional<tracker::JavaFrameName> MethodNames::find(tracker::JavaFrame frame) const {
  const std::lock_guard lock(mutex_);
  const auto known = methods_.find(frame.method);
  if (known == methods_.end() || known->second.open_requests > 0) return std::nullopt;
  const MethodDescription& method = known->second.description;
  if (method.function.empty()) return std::nullopt;
  return tracker::JavaFrameName{method.function, method.file, method.line_at(frame.position),
                                method.code_source};
}

}  // namespace nmtx::jni
