#include "src/snapshot/live_stacks.h"

#include <mutex>
#include <utility>

#include "platform/base/immortal.h"
#include "platform/base/string_pool.h"
#include "platform/modules.h"
#include "src/track/host_runtime.h"
#include "src/track/stack_table.h"

namespace nmtx::snapshot {
namespace {

using track::FrameKey;
using track::StackTable;

constinit thread_local bool awaits_names = true;

Frame native_frame(const StackTable::Frame& frame) {
  const auto symbol = platform::symbol_at(*platform::module_by_id(frame.key.detail), frame.key.value - 1);
  // Read second: a module's names are saved before its symbols are dropped.
  const char* const saved = frame.symbol;
  const std::string_view name = saved != nullptr ? saved : symbol ? symbol->name : std::string_view();
  return {.kind = FrameKind::Native,
          .function = name.empty() ? name : platform::demangle(name),
          .module = frame.key.detail,
          .address = frame.key.value};
}

std::optional<Frame> java_frame(const FrameKey& key) {
  const auto name = track::host_runtime()->name_of({static_cast<int32_t>(key.detail), key.value});
  if (!name) return std::nullopt;
  return Frame{.kind = FrameKind::Java,
               .function = name->function,
               .file = name->file,
               .line = name->line,
               .code_source = name->code_source};
}

class Namer {
 public:
  std::shared_ptr<const Stacks> catch_up() {
    std::unique_lock lock(mutex_);
    track::stack_table().read_new(
        cursor_, [&](const StackTable::Frame& frame) { add(frame); },
        [&](const StackTable::Node::Key& node) {
          stacks_.nodes.push_back({node.caller, node.frame});
          published_ = nullptr;
        });
    read_names_again();
    if (!unnamed_.empty() && awaits_names) {
      lock.unlock();
      track::host_runtime()->await_names();
      lock.lock();
    }
    std::erase_if(unnamed_, [&](FrameId id) {
      const std::optional<Frame> named = java_frame(track::stack_table().frames()[id].key);
      if (named) {
        stacks_.frames.set(id, *named);
        published_ = nullptr;
      }
      return named.has_value();
    });
    if (published_ == nullptr) published_ = std::make_shared<const Stacks>(stacks_);
    return published_;
  }

 private:
  // One failure ends the round, so that a lasting shortage costs little.
  void read_names_again() {
    for (; !unread_.empty(); unread_.pop_back()) {
      const size_t lost = base::lost_names();
      const Frame frame = native_frame(track::stack_table().frames()[unread_.back()]);
      if (base::lost_names() != lost) return;
      stacks_.frames.set(unread_.back(), frame);
      published_ = nullptr;
    }
  }

  void add(const StackTable::Frame& frame) {
    if (frame.key.kind == FrameKey::Kind::Native) {
      while (stacks_.modules.size() <= frame.key.detail) {
        const platform::Module& next = *platform::module_by_id(static_cast<uint32_t>(stacks_.modules.size()));
        stacks_.modules.push_back({next.name, next.path, next.build_id, next.start, next.end, next.bias});
      }
      const size_t lost = base::lost_names();
      const Frame named = native_frame(frame);
      if (base::lost_names() != lost) unread_.push_back(static_cast<FrameId>(stacks_.frames.size()));
      stacks_.frames.push_back(named);
    } else if (frame.key.kind == FrameKey::Kind::Java) {
      unnamed_.push_back(static_cast<FrameId>(stacks_.frames.size()));
      stacks_.frames.push_back({FrameKind::Java, kUnnamedJavaMethod});
    } else {
      stacks_.frames.push_back({FrameKind::Note, reinterpret_cast<const char*>(frame.key.value)});
    }
  }

  std::mutex mutex_;
  StackTable::Cursor cursor_;
  Stacks stacks_;
  std::vector<FrameId> unnamed_;
  std::vector<FrameId> unread_;  // native ones, for lack of descriptors or memory
  std::shared_ptr<const Stacks> published_;
};

}  // namespace

std::shared_ptr<const Stacks> live_stacks() { return base::immortal<Namer>().catch_up(); }

NamesAsKnown::NamesAsKnown() : awaited_before_(std::exchange(awaits_names, false)) {}

NamesAsKnown::~NamesAsKnown() { awaits_names = awaited_before_; }

}  // namespace nmtx::snapshot
