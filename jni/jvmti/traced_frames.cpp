#include "jni/jvmti/traced_frames.h"

#include <algorithm>
#include <span>

#include "jni/jvmti/jvmti_memory.h"
#include "jni/jvmti/local_frame.h"
#include "src/tracker/process_tracker.h"

namespace nmtx::jni {
namespace {

constexpr std::string_view kUnloadedMethod = "[Java method of an unloaded or redefined class]";

// What AsyncGetCallTrace fills in. Its frames are laid out as JavaFrame is.
struct CallTrace {
  JNIEnv* env;
  jint depth;  // or, if negative, why there are no frames
  tracker::JavaFrame* frames;
};

const char* failure_of(jint code) {
  switch (code) {
    case -2:
      return "[no Java frames: a GC was running]";
    case -3:  // a thread of the VM's own, which has none
      return nullptr;
    case -8:
      return "[no Java frames: the thread was ending]";
    case -9:
      return "[no Java frames: the thread was being deoptimised]";
    default:
      return kStackNotWalked;
  }
}

}  // namespace

TracedFrames::TracedFrames(JavaVM* vm, jvmtiEnv* jvmti, JNIEnv* env, platform::AsyncGetCallTrace call_trace,
                           bool vm_frees_ids)
    : jvmti_(jvmti), call_trace_(call_trace), vm_frees_ids_(vm_frees_ids), origins_(jvmti, env) {
  names_.start(vm, jvmti, [this](JNIEnv* own, jmethodID method) { return describe(own, method); });
}

MethodDescription TracedFrames::describe(JNIEnv* env, jmethodID method) {
  const LocalFrame frame(env);
  jclass type = ids_.hold_class_of(env, method);
  const std::string name = type != nullptr ? method_name(jvmti_, method) : "";
  if (name.empty()) return {kUnloadedMethod};
  return describe_method(jvmti_, type, method, class_name(jvmti_, type) + '.' + name,
                         origins_.of(env, type).code_source);
}

// Asking for a class's methods makes the VM give them ids, without which a trace cannot name them.
void TracedFrames::prepare_class(JNIEnv* env, jclass type) {
  constexpr uint64_t kMostStrandedBytes = 4 << 20;
  const ClassOrigins::Origin origin = origins_.of(env, type);
  if (origin.can_be_unloaded && !vm_frees_ids_ && ids_.stranded_bytes() > kMostStrandedBytes) {
    tracker::report_degraded("Java names of classes that can be unloaded",
                             "this VM would keep memory for each for ever, and many have been unloaded");
    return;
  }
  jint count = 0;
  JvmtiMemory<jmethodID> listed(jvmti_);
  if (jvmti_->GetClassMethods(type, &count, listed.out()) != JVMTI_ERROR_NONE) return;
  const std::span methods(listed.get(), count);
  ids_.add(env, type, methods);
  names_.find_aliases(jvmti_, type, methods, origin.code_source);
  const tracker::Run* run = tracker::latest_run();
  if (run == nullptr || !run->filter.names_java_methods()) return;
  const std::string prefix = class_name(jvmti_, type) + '.';
  for (jmethodID method : methods) {
    const tracker::FunctionRule rule = run->filter.java_rule(prefix + method_name(jvmti_, method));
    if (!rule.allocates && !rule.ignored) continue;
    named_methods_.intern({reinterpret_cast<uintptr_t>(method), run->number},
                          [&](NamedMethod& named) { named.rule = rule; });
  }
}

tracker::JavaStack TracedFrames::capture(JNIEnv* env, tracker::JavaFrames& frames, uint64_t /*bytes*/) {
  // A trace that fills its room is taken again with more, since the outermost frames are wanted too.
  constexpr size_t kGrowth = 8;
  for (size_t room = frames.capacity(); frames.empty(); room *= kGrowth) {
    frames.resize(room, boost::container::default_init);
    CallTrace trace{.env = env, .frames = frames.data()};
    platform::take_call_trace(call_trace_, &trace, static_cast<int32_t>(room));
    const auto depth = static_cast<size_t>(std::max(trace.depth, 0));
    frames.resize(depth < room ? depth : 0);
    if (trace.depth <= 0) return {trace.depth < 0 ? failure_of(trace.depth) : nullptr};
  }
  // The rules of this run know a method by its own id, and an original may be older than the run.
  if (!tracker::latest_run()->filter.names_java_methods())
    names_.merge_aliases({frames.data(), frames.size()});
  return {};
}

void TracedFrames::keep_name_of(tracker::JavaFrame frame) noexcept {
  const uint64_t key = base::hash_of(frame.method, frame.position) | uint64_t{1} << 63;
  requested_.find_or(key, [&] {
    names_.request(frame.method);
    requested_.store(key, 1);
    return uint64_t{1};
  });
}

tracker::FunctionRule TracedFrames::rule_for(uintptr_t method) const noexcept {
  return named_methods_[named_methods_.find({method, tracker::latest_run()->number})].rule;
}

}  // namespace nmtx::jni
