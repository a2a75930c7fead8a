// Stacks as a prefix tree over named frames. Within one run, a later table extends every earlier one.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "src/snapshot/shared_array.h"
#include "src/track/ids.h"

namespace nmtx::snapshot {

using track::FrameId;
using track::StackId;

// Every string_view in a snapshot is pooled (base::intern) or a literal, so it never dangles.
struct Module {
  std::string_view name;
  std::string_view path;
  std::string_view build_id;
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t bias = 0;
};

enum class FrameKind : uint8_t {
  Native,
  Java,
  Note,  // says why frames are missing, in square brackets
};

struct Frame {
  FrameKind kind = FrameKind::Note;
  // "ns::function(int)" or "pkg.Class.method"; empty for native code that has no name.
  std::string_view function;
  std::string_view file;  // a Java frame's source file, if known
  uint32_t line = 0;
  uint32_t module = 0;   // a native frame's index in Stacks::modules
  uint64_t address = 0;  // a native frame's return address
  // Where a Java frame's class was loaded from: the name of a jar or a folder, or kJdkCodeSource. Empty if it
  // is not known, as for a generated class.
  std::string_view code_source;

  bool operator==(const Frame&) const = default;
};

// The code source of the classes that the boot and platform loaders define.
inline constexpr std::string_view kJdkCodeSource = "(JDK)";

// Stands in for a Java method until the VM has named it. A later table has the name, under the same id.
inline constexpr std::string_view kUnnamedJavaMethod = "[Java method, not named yet]";

struct StackNode {
  StackId caller = 0;  // always less than this node's own id
  FrameId frame = 0;
};

// Entry 0 of each array is a blank that stands for "none".
struct Stacks {
  Stacks();

  // Innermost first.
  std::vector<FrameId> frames_of(StackId stack) const;

  // "ns::function(int)", "libz.so.1+0x1f40" or "pkg.Class.method(Class.java:12)".
  std::string label(FrameId frame) const;

  SharedArray<Module> modules;
  SharedArray<Frame> frames;
  SharedArray<StackNode> nodes;
};

}  // namespace nmtx::snapshot
