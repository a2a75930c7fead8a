#include "platform/preload.h"

namespace nmtx::platform {

const char* preload_variable() noexcept { return "LD_PRELOAD"; }
std::string_view special_in_preload() noexcept { return ": $"; }  // the loader expands $LIB and its kin
const char* library_path_variable() noexcept { return "LD_LIBRARY_PATH"; }
bool can_redirect_on_load() noexcept { return true; }

}  // namespace nmtx::platform
