// How to have the loader bring a library into a new process, and what the library can do from there.
#pragma once

#include <atomic>
#include <string_view>

namespace nmtx::platform {

// The environment variable that lists such libraries, with colons between them.
const char* preload_variable() noexcept;

// What a path in that list cannot hold, since the list has no quoting.
std::string_view special_in_preload() noexcept;

// The variable that lists the folders in which it looks for a library that is given without a folder.
const char* library_path_variable() noexcept;

// Whether redirect_on_load does anything on this system.
bool can_redirect_on_load() noexcept;

// The library defines this. It is called when the library has been loaded and its own constructors have run:
// under a preload, before those of any other module.
void library_loaded() noexcept;

// The rest is for library_loaded to call, and allocates nothing: most preloaded processes are not tracked.

bool is_preloaded() noexcept;

// One function of a library that the process may come to load.
struct ExportRedirect {
  const char* library;  // "libjvm.so"
  const char* name;
  void* replacement;
  std::atomic<void*> original{nullptr};  // set before the replacement can be called
  ExportRedirect* next = nullptr;
};

// Sends every call of the function to its replacement, whether it is linked or looked up. Of several
// libraries with that name, it takes the first. `redirect` must last as long as the process.
void redirect_on_load(ExportRedirect& redirect) noexcept;

// Leaves the libraries that are loaded from now on as they are. Any thread may call it.
void stop_redirecting_on_load() noexcept;

// Keeps this library in the list for the programs that this process starts: always if the list was replaced,
// and for the program named `wanted_in` also if it was cleared. The variables whose names start with `prefix`
// are then restored too. Both strings must last as long as the process.
void pass_preload_on(const char* wanted_in, const char* prefix) noexcept;

}  // namespace nmtx::platform
