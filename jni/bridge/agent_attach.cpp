// The entry point for `nmtx PID attach` and for `jcmd PID JVMTI.agent_load`.
#include <fmt/core.h>
#include <jvmti.h>
#include <unistd.h>

#include "jni/bridge/live_vm.h"
#include "jni/bridge/vm_events.h"
#include "platform/ascii.h"
#include "platform/files.h"
#include "platform/interpose.h"
#include "src/commands/command_table.h"
#include "src/commands/flag_syntax.h"
#include "src/commands/parse.h"
#include "src/commands/run_command.h"
#include "src/commands/values.h"
#include "src/service/agent_load.h"
#include "src/service/runtime.h"
#include "src/tracker/process_tracker.h"

namespace nmtx::jni {
namespace {

bool holds_flags(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n\"',");
  return first == std::string_view::npos || text[first] == '-' ||
         commands::starts_with_flag(text.substr(first));
}

commands::Reply run_command(JavaVM* vm, std::string_view line) {
  const std::vector<std::string> words = commands::split_words(line);
  if (ascii::lower(words.at(0)) == "help") {
    return commands::run_command(service::live_target(), line, commands::Caller::InProcess);
  }
  // A mistyped command must not start the tracker.
  const commands::Request request = commands::parse_request(words, commands::command_table());
  if (!tracker::running() && request.command != "shutdown") start_in_live_vm(vm, "");
  return service::execute(line, commands::Caller::InProcess);
}

// jcmd shows only the code, so the words go to the JVM's own output.
jint answer(const commands::Reply& reply, std::string_view request) {
  if (commands::has_report(reply)) {
    platform::write_all(STDOUT_FILENO, reply.text);
  } else {
    const bool may_be_cut =
        reply.status == commands::Status::WrongCall && request.find('=') == std::string_view::npos;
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
    return service::kVmNotReady;
  } catch (...) {
    return answer(commands::failure_reply(), request);
  }
}

}  // namespace
}  // namespace nmtx::jni

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM* vm, char* options, void* reserved) try {
  if (nmtx::service::refuses_forked_child()) return static_cast<jint>(nmtx::commands::Status::Failed);
  if (void* earlier = nmtx::platform::earlier_copy_symbol("Agent_OnAttach")) {
    return reinterpret_cast<decltype(&Agent_OnAttach)>(earlier)(vm, options, reserved);
  }
  return nmtx::jni::attach(vm, options != nullptr ? options : "");
} catch (const std::bad_alloc&) {
  return static_cast<jint>(nmtx::commands::Status::Failed);
}
