// Nothing announces a new module here, so a JVM has to be told to load the library as its agent.
#include "platform/preload.h"

namespace nmtx::platform {

const char* preload_variable() noexcept { return "LDR_PRELOAD64"; }
std::string_view special_in_preload() noexcept { return ":()"; }
const char* library_path_variable() noexcept { return "LIBPATH"; }
bool can_redirect_on_load() noexcept { return false; }
bool is_preloaded() noexcept { return false; }
void redirect_on_load(ExportRedirect& /*redirect*/) noexcept {}
void stop_redirecting_on_load() noexcept {}
void pass_preload_on(const char* /*wanted_in*/, const char* /*prefix*/) noexcept {}

}  // namespace nmtx::platform
