// The entry point for `nmtx PID attach` and for `jcmd PID JVMTI.agent_load`.
#include <fmt/core.h>
#include <jvmti.h>
#include <unistd.h>

#include "jni/live_vm.h"
#include "jni/vm_events.h"
#include "platform/ascii.h"
#include "platform/files.h"
#include "platform/interpose.h"
#include "src/control/agent_load.h"
#include "src/control/flag_syntax.h"
#include "src/control/runtime.h"
#include "src/control/values.h"

namespace nmtx::jni {
namespace {

bool holds_flags(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n\"',");
  return first == std::string_view::npos || text[first] == '-' ||
         control::starts_with_flag(text.substr(first));
}

control::Reply run_command(JavaVM* vm, std::string_view line) {
  const std::vector<std::string> words = control::split_words(line);
  if (ascii::lower(words.at(0)) == "help") {
    return control::run_command(control::live_target(), line, control::Door::InProcess);
  }
  // A mistyped command must not start the tracker.
  const control::Request request = control::parse_request(words, control::command_table());
  if (!track::running() && request.command != "shutdown") start_in_live_vm(vm, "");
  return control::execute(line, control::Door::InProcess);
}

// jcmd shows only the code, so the words go to the JVM's own output.
jint answer(const control::Reply& reply, std::string_view request) {
  if (control::has_report(reply)) {
    platform::write_all(STDOUT_FILENO, reply.text);
  } else {
    const bool may_be_cut =
        reply.status == control::Status::WrongCall && request.find('=') == std::string_view::npos;
    platform::write_all(
        STDERR_FILENO,
        fmt::format("nmtx: {}{}\n", reply.text,
                    may_be_cut
                        ? " (jcmd drops all from the first = unless it gets the text in quotes: '\"...\"')"
                        : ""));
  }
  return static_cast<jint>(reply.status);
}

jint attach(JavaVM* vm, std::string_view request) {
  try {
    if (!holds_flags(request)) return answer(run_command(vm, request), request);
    start_in_live_vm(vm, request);
    return JNI_OK;
  } catch (const VmNotLive&) {
    return control::kVmNotReady;
  } catch (...) {
    return answer(control::failure_reply(), request);
  }
}

}  // namespace
}  // namespace nmtx::jni

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM* vm, char* options, void* reserved) try {
  if (nmtx::control::refuses_forked_child()) return static_cast<jint>(nmtx::control::Status::Failed);
  if (void* earlier = nmtx::platform::earlier_copy_symbol("Agent_OnAttach")) {
    return reinterpret_cast<decltype(&Agent_OnAttach)>(earlier)(vm, options, reserved);
  }
  return nmtx::jni::attach(vm, options != nullptr ? options : "");
} catch (const std::bad_alloc&) {
  return static_cast<jint>(nmtx::control::Status::Failed);
}
