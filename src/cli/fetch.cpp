#include "src/cli/fetch.h"

#include <fmt/core.h>

#include <stdexcept>

#include "src/control/timeline/recorded_target.h"
#include "src/snapshot/command_line.h"
#include "src/snapshot/recording/codec.h"

namespace nmtx::cli {

std::shared_ptr<control::Target> fetch(const Subject& subject, std::string_view content,
                                       const AskOptions& options) {
  namespace recording = snapshot::recording;
  if (subject.recording) return subject.recording;
  const control::Reply reply = subject.ask(fmt::format("dump format=nmtx content={}", content), options);
  if (!has_report(reply)) throw std::runtime_error(reply.text);
  try {
    recording::Decoded decoded = recording::decode(reply.text);
    if (!decoded.damage.empty()) throw recording::Unreadable(decoded.damage);
    return control::timeline::target_of(std::move(decoded.history));
  } catch (const recording::Unreadable& failure) {
    throw std::runtime_error(fmt::format("the answer of process {} {}", subject.pid, failure.what()));
  }
}

std::string name_of(const snapshot::Process& process) {
  const std::string name = snapshot::CommandLine::of_text(process.command).name();
  return name.empty() ? fmt::format("process {}", process.pid) : name;
}

}  // namespace nmtx::cli
