// Finds its way in HotSpot's code cache, without a lock. Code that is on the calling thread's stack stays
// put.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "jni/hotspot/vm_memory.h"
#include "platform/base/word_cache.h"

namespace nmtx::jni {

// A `blob` is the address of a CodeBlob.
class VmCode {
 public:
  enum class Kind : uint8_t { CompiledMethod, NativeMethod, Upcall, Stub };

  // One of the methods that are inlined at a call.
  struct Scope {
    uintptr_t method = 0;
    int32_t bytecode_index = 0;
    uint32_t caller = 0;  // the next scope, or 0
  };

  VmCode(VmLayout& layout, int release);

  bool is_interpreter(uintptr_t pc) const { return pc - interpreter_start_ < interpreter_size_; }
  // Where Java code returns to when the VM has called it.
  bool is_call_stub(uintptr_t pc) const { return pc == call_stub_return_; }

  // 0 if there is none.
  uintptr_t blob_at(uintptr_t pc) const;
  Kind kind_of(uintptr_t blob) const;
  int32_t frame_words(uintptr_t blob) const { return vm_read<int32_t>(blob + blob_frame_words_); }

  // Where in its frame an upcall keeps the last Java frame before it.
  int32_t upcall_anchor_offset(uintptr_t blob) const;

  // The rest are for methods. No two compilations have the same id.
  uintptr_t method_of(uintptr_t blob) const { return vm_read<uintptr_t>(blob + method_); }
  uint32_t compile_id(uintptr_t blob) const { return vm_read<uint32_t>(blob + compile_id_); }
  // Where in a deoptimised frame its true return address is.
  int32_t original_pc_offset(uintptr_t blob) const { return vm_read<int32_t>(blob + original_pc_); }
  // The innermost scope of the call that returns to `pc`; 0 if there is no such call.
  uint32_t scope_at(uintptr_t blob, uintptr_t pc);
  Scope scope(uintptr_t blob, uint32_t which) const;

 private:
  // A blob has held each of its parts by a pointer in some releases, and by an offset in others.
  struct Part {
    uintptr_t in(uintptr_t blob) const;

    std::optional<uintptr_t> pointer;
    std::optional<uintptr_t> offset;        // from where the pointer points, or else from the blob
    std::optional<uintptr_t> short_offset;  // of 16 bits, added to that
  };

  void find_heaps(VmLayout& layout);
  void find_parts(VmLayout& layout);
  uint32_t search_scope(uintptr_t blob, uintptr_t pc) const;

  int release_;
  uintptr_t interpreter_start_ = 0, interpreter_size_ = 0, call_stub_return_;
  std::vector<uintptr_t> heaps_;
  uintptr_t heap_memory_, heap_map_, heap_segment_bits_, space_low_, space_high_;
  uintptr_t block_header_size_, block_used_;
  uintptr_t blob_name_, blob_header_size_, blob_frame_words_;
  std::optional<uintptr_t> upcall_anchor_;
  uintptr_t method_, compile_id_, original_pc_;
  uintptr_t call_size_, call_pc_, call_scope_;  // a PcDesc
  Part code_, calls_, calls_end_, scopes_, metadata_;
  base::WordCache<uint64_t, 12> known_scopes_;
};

}  // namespace nmtx::jni
