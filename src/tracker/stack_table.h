// Stores each stack once, as a path in a prefix tree over interned frames.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>

#include "platform/base/hash.h"
#include "platform/base/intern_table.h"
#include "platform/signals.h"
#include "src/model/ids.h"
#include "src/model/renumbering.h"

namespace nmtx::tracker {

struct FrameKey {
  enum class Kind : uint8_t { Native, Java, Note };

  uint64_t hash() const { return base::hash_of(value, detail, kind); }
  bool operator==(const FrameKey&) const = default;

  uint64_t value = 0;   // a return address, a Java method, or the address of a literal
  uint32_t detail = 0;  // the module's id, or the position in the method
  Kind kind = Kind::Note;
};

class StackTable {
 public:
  struct Frame {
    FrameKey key;
    std::atomic<const char*> symbol{nullptr};  // saved when the frame's module is unloaded
  };

  struct Node {
    struct Key {
      uint64_t hash() const { return base::hash_of(caller, frame); }
      bool operator==(const Key&) const = default;

      StackId caller = 0;
      FrameId frame = 0;
    } key;
  };

  // Remembers how much a reader has exported.
  struct Cursor {
    FrameId next_frame = 1;
    StackId next_node = 1;
  };

  using Frames = base::InternTable<Frame, 1U << 20>;
  using Nodes = base::InternTable<Node, 1U << 22>;

  // `innermost_first` may be empty. Gives 0 if a table is full, or there is no memory.
  StackId intern(std::span<const FrameKey> innermost_first) {
    const platform::SignalsDeferred once_for_all_locks;
    StackId stack = 0;
    for (auto key = innermost_first.rbegin(); key != innermost_first.rend(); ++key) {
      const FrameId frame = frames_.intern(*key);
      stack = frame != 0 ? nodes_.intern({stack, frame}) : 0;
      if (stack == 0) break;
    }
    return stack;
  }

  // Yields, in the order of their ids, the frames and then the nodes that were added since the cursor last
  // moved. A node never refers to anything that has not been yielded.
  template <typename OnFrame, typename OnNode>
  void read_new(Cursor& cursor, OnFrame on_frame, OnNode on_node) const {
    const StackId node_end = nodes_.end();
    for (const FrameId end = frames_.end(); cursor.next_frame < end; cursor.next_frame++)
      on_frame(frames_[cursor.next_frame]);
    for (; cursor.next_node < node_end; cursor.next_node++) on_node(nodes_[cursor.next_node].key);
  }

  // A table of only what the renumbering keeps.
  std::unique_ptr<StackTable> renumbered(const Renumbering& kept) const {
    auto smaller = std::make_unique<StackTable>();
    for (FrameId id = 1; id < kept.frames.size(); id++) {
      const auto copy_symbol = [&](Frame& frame) { frame.symbol = frames_[id].symbol.load(); };
      if (kept.frames[id] != 0 && smaller->frames_.intern(frames_[id].key, copy_symbol) == 0)
        throw std::bad_alloc();
    }
    for (StackId id = 1; id < kept.stacks.size(); id++) {
      const Node::Key& node = nodes_[id].key;
      if (kept.stacks[id] != 0 &&
          smaller->nodes_.intern({kept.stacks[node.caller], kept.frames[node.frame]}) == 0)
        throw std::bad_alloc();
    }
    return smaller;
  }

  bool is_full() const { return frames_.is_full() || nodes_.is_full(); }
  const Frames& frames() const { return frames_; }
  const Nodes& nodes() const { return nodes_; }

 private:
  Frames frames_;
  Nodes nodes_;
};

}  // namespace nmtx::tracker
