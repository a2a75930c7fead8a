// Category names. NMT's are spelled as HotSpot prints them. Programs may add their own.
#pragma once

#include <string_view>

namespace nmtx {
inline namespace model {
namespace category {

inline constexpr std::string_view kJavaHeap = "Java Heap";
inline constexpr std::string_view kClass = "Class";
inline constexpr std::string_view kThread = "Thread";
inline constexpr std::string_view kCode = "Code";
inline constexpr std::string_view kGc = "GC";
inline constexpr std::string_view kCompiler = "Compiler";
inline constexpr std::string_view kInternal = "Internal";
inline constexpr std::string_view kOther = "Other";  // Unsafe and direct buffers
inline constexpr std::string_view kSymbol = "Symbol";
inline constexpr std::string_view kNmt = "Native Memory Tracking";
inline constexpr std::string_view kSharedClassSpace = "Shared class space";
inline constexpr std::string_view kArenaChunk = "Arena Chunk";
inline constexpr std::string_view kTracing = "Tracing";
inline constexpr std::string_view kLogging = "Logging";
inline constexpr std::string_view kArguments = "Arguments";
inline constexpr std::string_view kModule = "Module";
inline constexpr std::string_view kSafepoint = "Safepoint";
inline constexpr std::string_view kSynchronization = "Synchronization";
inline constexpr std::string_view kServiceability = "Serviceability";
inline constexpr std::string_view kMetaspace = "Metaspace";
inline constexpr std::string_view kStringDeduplication = "String Deduplication";
inline constexpr std::string_view kObjectMonitors = "Object Monitors";

// What NMT cannot see.
inline constexpr std::string_view kNativeLibraries = "Native Libraries";
inline constexpr std::string_view kMappedFiles = "Mapped Files";

// True for a category of the VM's, as against one of a library's memory.
constexpr bool is_of_vm(std::string_view name) { return name != kNativeLibraries && name != kMappedFiles; }

}  // namespace category
}  // namespace model
}  // namespace nmtx

namespace nmtx {
inline namespace model {
namespace owner {

// Stands for all the libraries that make up the VM.
inline constexpr std::string_view kVm = "libjvm.so";

// Owners that are not libraries.
inline constexpr std::string_view kUnsafe = "Unsafe";                   // with direct buffers and FFM arenas
inline constexpr std::string_view kGeneratedCode = "(generated code)";  // as in an FFM downcall to malloc
inline constexpr std::string_view kOverflow = "(overflow)";
inline constexpr std::string_view kUnloaded =
    "(unloaded libraries)";  // what those that hold nothing once took

}  // namespace owner
}  // namespace model
}  // namespace nmtx
