// The JVM flags that a report may show.
#pragma once

#include <string_view>

namespace nmtx {
inline namespace model {

// True for a listed flag that bears on memory, if its value is a number or one of the flag's own choices. So
// none can carry text.
bool is_memory_flag(std::string_view argument);

}  // namespace model
}  // namespace nmtx
