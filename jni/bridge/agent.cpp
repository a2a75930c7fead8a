// The entry point for -agentpath.
#include <fmt/core.h>
#include <jvmti.h>
#include <unistd.h>

#include "jni/bridge/driver.h"
#include "jni/bridge/live_vm.h"
#include "jni/bridge/vm_events.h"
#include "platform/files.h"
#include "platform/interpose.h"
#include "src/commands/read_flags.h"
#include "src/service/runtime.h"

namespace nmtx::jni {
namespace {

void start_with_vm(JavaVM* vm, std::string_view options) {
  const commands::Flags flags = commands::read_flags(driver().arguments(), options);
  const bool first_load = !agent_has_loaded();
  note_agent_loaded();
  // Under a preload, tracking has started already, without the agent's options. And an agent that is
  // named twice, as in JAVA_TOOL_OPTIONS and on the command line, takes the options that were given last.
  if (first_load ? flags != commands::read_flags({}, "") : !options.empty()) service::stop();
  if (flags.tracking.mode == TrackingMode::Off || (!first_load && options.empty())) return;
  connect(vm);
  service::start(flags, service::Arrival::WithVm);
}

}  // namespace
}  // namespace nmtx::jni

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* vm, char* options, void* reserved) {
  using namespace nmtx;
  if (service::refuses_forked_child()) return JNI_OK;
  if (void* earlier = platform::earlier_copy_symbol("Agent_OnLoad"))
    return reinterpret_cast<decltype(&Agent_OnLoad)>(earlier)(vm, options, reserved);
  try {
    jni::start_with_vm(vm, options != nullptr ? options : "");
  } catch (const commands::UsageError& error) {
    platform::write_all(STDERR_FILENO, fmt::format("nmtx: {}\n", error.what()));
    return JNI_ERR;
  } catch (const std::exception& error) {
    service::tell_start_failed(error);
  }
  return JNI_OK;
}
