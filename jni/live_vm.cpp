#include "jni/live_vm.h"

#include <atomic>
#include <mutex>

#include "jni/vm_arguments.h"
#include "jni/vm_events.h"
#include "src/control/runtime.h"
#include "src/track/accounts.h"
#include "src/track/host_runtime.h"
#include "src/track/mappings.h"
#include "src/track/run.h"

namespace nmtx::jni {
namespace {

constinit std::atomic<bool> agent_loaded{false};

// Without a host runtime, the VM's regions were taken for a library's. They are to be labelled as at an
// attach.
void forget_vm_mappings() {
  for (const track::Region& region : track::regions()) {
    const track::AccountKey& key = track::accounts()[region.account].key;
    if (key.owner == std::string_view("libjvm.so") && !track::is_vm_category(key.category))
      const track::Unmapping forgotten(region.start, region.end - region.start);
  }
}

}  // namespace

bool start_in_live_vm(JavaVM* vm, std::string_view options) {
  const control::Flags flags = control::read_flags(vm_arguments(), options);
  if (flags.tracking.mode == track::Mode::Off) return false;

  static constinit std::mutex mutex;
  const std::lock_guard lock(mutex);
  const bool knew_vm = is_connected();
  const bool saw_vm_start = track::host_runtime() != nullptr;
  connect(vm);
  if (!track::running()) {
    control::start(flags, control::Arrival::Attached, [vm] { catch_up(vm); });
    return true;
  }
  // The preload or native code has started it, without the VM.
  if (!knew_vm) {
    if (!saw_vm_start) forget_vm_mappings();
    catch_up(vm);
    control::host_started();
  }
  control::reopen_socket();
  return false;
}

void start_in_live_vm_by_default(JavaVM* vm) {
  const bool decided = agent_loaded || track::latest_run() != nullptr;
  if (!decided || (track::running() && !is_connected())) start_in_live_vm(vm, "");
}

void note_agent_loaded() noexcept { agent_loaded = true; }

bool agent_has_loaded() noexcept { return agent_loaded; }

}  // namespace nmtx::jni
