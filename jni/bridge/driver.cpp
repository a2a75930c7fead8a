#include "jni/bridge/driver.h"

#include "jni/hotspot/hotspot_driver.h"
#include "platform/base/immortal.h"

namespace nmtx::jni {

// Another VM is one more line here.
JvmtiDriver& driver() {
  static JvmtiDriver& chosen = []() -> JvmtiDriver& {
    if (HotSpotDriver::is_present()) return base::immortal<HotSpotDriver>();
    return base::immortal<JvmtiDriver>();
  }();
  return chosen;
}

}  // namespace nmtx::jni
