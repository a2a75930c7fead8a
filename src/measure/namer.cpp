#include "src/measure/namer.h"

#include "platform/base/string_pool.h"
#include "platform/modules.h"

namespace nmtx::measure {
namespace {

using tracker::FrameKey;
using tracker::StackTable;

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

std::optional<Frame> java_frame(const tracker::VmDriver& vm, const FrameKey& key) {
  const auto name = vm.name_of({static_cast<int32_t>(key.detail), key.value});
  if (!name) return std::nullopt;
  return Frame{.kind = FrameKind::Java,
               .function = name->function,
               .file = name->file,
               .line = name->line,
               .code_source = name->code_source};
}

std::vector<FrameId> still_there(const std::vector<FrameId>& frames, const Renumbering& kept) {
  std::vector<FrameId> left;
  for (const FrameId frame : frames) {
    if (kept.frames[frame] != 0) left.push_back(kept.frames[frame]);
  }
  return left;
}

}  // namespace

std::shared_ptr<const Stacks> Namer::catch_up(const StackTable& table, const tracker::VmDriver* vm) {
  table.read_new(
      cursor_, [&](const StackTable::Frame& frame) { add(frame); },
      [&](const StackTable::Node::Key& node) {
        stacks_.nodes.push_back({node.caller, node.frame});
        published_ = nullptr;
      });
  read_names_again(table);
  std::erase_if(unnamed_, [&](FrameId id) {
    const std::optional<Frame> named = vm != nullptr ? java_frame(*vm, table.frames()[id].key) : std::nullopt;
    if (named) {
      stacks_.frames.set(id, *named);
      published_ = nullptr;
    }
    return named.has_value();
  });
  if (published_ == nullptr) published_ = std::make_shared<const Stacks>(stacks_);
  return published_;
}

Namer Namer::renumbered(const Renumbering& kept) const {
  Namer next;
  next.stacks_ = kept.applied_to(stacks_);
  next.cursor_ = {static_cast<FrameId>(next.stacks_.frames.size()),
                  static_cast<StackId>(next.stacks_.nodes.size())};
  next.unnamed_ = still_there(unnamed_, kept);
  next.unread_ = still_there(unread_, kept);
  return next;
}

// One failure ends the round, so that a lasting shortage costs little.
void Namer::read_names_again(const StackTable& table) {
  for (; !unread_.empty(); unread_.pop_back()) {
    const size_t lost = base::lost_names();
    const Frame frame = native_frame(table.frames()[unread_.back()]);
    if (base::lost_names() != lost) return;
    stacks_.frames.set(unread_.back(), frame);
    published_ = nullptr;
  }
}

void Namer::add(const StackTable::Frame& frame) {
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

}  // namespace nmtx::measure
