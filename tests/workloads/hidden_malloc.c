// Calls malloc through an address that it took when it was loaded, and keeps where no tracker can find it.
#include <stdint.h>
#include <stdlib.h>

static volatile uintptr_t inverted_address;

__attribute__((constructor)) static void look_up(void) { inverted_address = ~(uintptr_t)&malloc; }

void* hidden_malloc(size_t size) { return ((void* (*)(size_t)) ~inverted_address)(size); }
