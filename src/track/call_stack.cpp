#include "src/track/call_stack.h"

#include <algorithm>
#include <span>
#include <vector>

#include "platform/base/immortal.h"
#include "platform/base/mutex.h"
#include "platform/base/word_cache.h"
#include "platform/stack.h"
#include "src/track/frame_choice.h"
#include "src/track/health.h"
#include "src/track/java_stack_cache.h"
#include "src/track/stack_table.h"

namespace nmtx::track {
namespace {

// By a hash of all the frames, so that a known stack costs one look-up. Two stacks share one 64-bit hash too
// seldom to matter.
constinit base::WordCache<uint64_t, 12> known_stacks;

// By return address; null for generated code.
constinit base::WordCache<const platform::Module*, 10> known_modules;

const platform::Module* module_of(uintptr_t return_address) {
  return known_modules.find_or(return_address, [&] {
    const platform::Module* module = platform::module_of_running_code(return_address - 1);
    known_modules.store(return_address, module);
    return module;
  });
}

bool is_generated(uintptr_t return_address) { return module_of(return_address) == nullptr; }

// The tracker stands in for some of the host's functions, such as JNI_CreateJavaVM, and is not their caller.
std::vector<uintptr_t> without_stand_ins(std::span<const uintptr_t> frames) {
  const auto is_own = [](uintptr_t return_address) {
    const platform::Module* module = module_of(return_address);
    return module != nullptr && module->role == platform::ModuleRole::Tracker;
  };
  std::vector<uintptr_t> kept(frames.begin(), frames.end());
  if (!kept.empty() && !is_own(kept.front())) std::erase_if(kept, is_own);
  return kept;
}

constexpr const char* kNativeFramesLeftOut = "[native frames left out]";
constexpr const char* kJavaFramesLeftOut = "[Java frames left out]";

FrameKey note_key(const char* literal) { return {reinterpret_cast<uintptr_t>(literal)}; }

// `note` stands for each run of frames that are not kept.
template <typename KeyAt>
void append_kept(const std::vector<bool>& kept, const char* note, KeyAt key_at, std::vector<FrameKey>& keys) {
  for (size_t at = 0; at < kept.size(); at++) {
    if (kept[at]) {
      keys.push_back(key_at(at));
    } else if (at == 0 || kept[at - 1]) {
      keys.push_back(note_key(note));
    }
  }
}

}  // namespace

StackTable& stack_table() noexcept { return base::immortal<StackTable>(); }

CallStack::CallStack(const Run& run, const StackStart& start, uint64_t bytes)
    : depth_(run.settings.stack_depth) {
  platform::StackCursor last = take_native_frames(start);

  // A walk that goes on through generated code, as by a back chain, is cut there: Java frames take over.
  const auto generated = std::ranges::find_if(native_, is_generated);
  const bool reached_generated_code = generated != native_.end();
  if (native_.end() - generated != 1) last = {};
  native_.erase(generated, native_.end());
  const bool reached_thread_start = !reached_generated_code && note_ == nullptr &&
                                    module_of(native_.back())->role == platform::ModuleRole::LanguageRuntime;

  HostRuntime* runtime = host_runtime();
  if (runtime != nullptr && !reached_thread_start) take_java_frames(*runtime, run, last, bytes);
  if (reached_generated_code && java_.empty() && note_ == nullptr) note_ = "[generated code]";
}

platform::StackCursor CallStack::take_native_frames(const StackStart& start) {
  // A walk that fills its room is made again with more, since the outermost frames are wanted too.
  constexpr size_t kGrowth = 8;
  constexpr size_t kDeepest = kNativeRoom * kGrowth * kGrowth * kGrowth;
  for (size_t room = kNativeRoom;; room *= kGrowth) {
    native_.resize(room, boost::container::default_init);
    platform::StackCursor last = start.cursor;
    native_.resize(platform::capture_stack_from(last, start.pc, {native_.data(), native_.size()}));
    if (native_.size() < room || std::ranges::any_of(native_, is_generated)) return last;
    if (room == kDeepest || (depth_ < kLeastDepthForBothEnds && native_.size() >= depth_)) {
      note_ = kNativeFramesLeftOut;
      return last;
    }
    native_.clear();
  }
}

void CallStack::take_java_frames(HostRuntime& runtime, const Run& run, const platform::StackCursor& generated,
                                 uint64_t bytes) {
  const HashedJavaStack taken = take_java_stack(runtime, generated, java_, bytes);
  java_hash_ = base::mix(taken.hash, run.number);  // each run has its own filter
  if (taken.failure != nullptr || !java_.empty()) note_ = taken.failure;
  if (taken.failure != nullptr && java_.empty()) count(Event::JavaStackUnavailable);
  if (run.filter.names_java_methods()) apply_java_rules(runtime);
}

void CallStack::apply_java_rules(const HostRuntime& runtime) {
  // Each frame is looked at, so that each pattern that matches one is known to.
  auto past_allocators = java_.begin();
  for (auto frame = java_.begin(); frame != java_.end(); ++frame) {
    if (runtime.rule_for(frame->method).allocates) past_allocators = frame + 1;
  }
  if (past_allocators != java_.begin()) {
    java_.erase(java_.begin(), past_allocators);
    native_.clear();
  }
  ignored_ = !java_.empty() && runtime.rule_for(java_.front().method).ignored;
}

StackId CallStack::intern() const {
  uint64_t hash = base::hash_of(native_.size(), note_, java_.size(), java_hash_, depth_);
  for (const uintptr_t pc : native_) hash = extend_stack_hash(hash, pc);
  hash = base::mix(hash, 0) | uint64_t{1} << 63;
  return static_cast<StackId>(known_stacks.find_or(hash, [&] {
    const StackId stack = intern_frames();
    stack != 0 ? known_stacks.store(hash, stack) : count(Event::LostStack);
    return stack;
  }));
}

StackId CallStack::intern_frames() const {
  const base::CriticalSection once_for_all_locks;
  const std::vector<uintptr_t> native = without_stand_ins({native_.data(), native_.size()});
  std::vector<const void*> sources(java_.size());
  std::ranges::transform(java_, sources.begin(),
                         [](const JavaFrame& frame) { return host_runtime()->code_source_of(frame.method); });
  const FrameChoice kept = choose_frames(native.size(), sources, depth_, note_ != nullptr);

  std::vector<FrameKey> keys;
  keys.reserve(std::min<size_t>(native.size() + java_.size() + 1, depth_));
  const auto native_key = [&](size_t at) {
    const platform::Module* module = module_of(native[at]);
    return module != nullptr ? FrameKey{native[at], module->id, FrameKey::Kind::Native}
                             : note_key(kNativeFramesLeftOut);
  };
  const auto java_key = [&](size_t at) {
    return FrameKey{java_[at].method, static_cast<uint32_t>(java_[at].position), FrameKey::Kind::Java};
  };
  append_kept(kept.native, kNativeFramesLeftOut, native_key, keys);
  append_kept(kept.java, kJavaFramesLeftOut, java_key, keys);
  if (note_ != nullptr && keys.size() < depth_) keys.push_back(note_key(note_));
  return stack_table().intern(keys, [](const FrameKey& key) {
    if (key.kind == FrameKey::Kind::Java) host_runtime()->keep_name_of(key.value);
  });
}

void forget_stack_addresses(const platform::Module* unloaded) noexcept {
  known_stacks.clear();
  known_modules.clear();
  if (unloaded == nullptr) return;
  const StackTable::Frames& frames = stack_table().frames();
  for (FrameId id = 1, end = frames.end(); id < end; id++) {
    StackTable::Frame& frame = frames[id];
    if (frame.key.kind != FrameKey::Kind::Native || frame.key.detail != unloaded->id) continue;
    if (const auto symbol = platform::symbol_at(*unloaded, frame.key.value - 1))
      frame.symbol = symbol->name.data();
  }
}

}  // namespace nmtx::track
