#include "platform/preload.h"

// The library has no other constructors, so their order does not matter.
[[gnu::constructor]] static void on_load() { nmtx::platform::library_loaded(); }
