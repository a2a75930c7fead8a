// Finds the collector's card table, marking bitmaps and mark stack, which it maps at the VM's start.
#pragma once

#include <span>
#include <vector>

#include "jni/hotspot/vm_memory.h"
#include "platform/base/pages.h"

namespace nmtx::jni {

// `heap` is the heap's whole reservation, and `vm_data` holds the VM's static variables.
std::vector<base::AddressRange> gc_tables(VmMemory& memory, base::AddressRange heap,
                                          std::span<const base::AddressRange> vm_data);

}  // namespace nmtx::jni
