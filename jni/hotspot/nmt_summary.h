// Reads the text of HotSpot's own reports. A line in a form that is not known is left out.
#pragma once

#include <string_view>
#include <vector>

#include "src/model/ledger.h"

namespace nmtx::jni {

// From `VM.native_memory summary scale=KB`, with the most committed first.
std::vector<VmCategory> categories_in_nmt_summary(std::string_view summary);

}  // namespace nmtx::jni
