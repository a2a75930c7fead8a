#include "src/cli/redaction.h"

#include "platform/base/string_pool.h"
#include "src/control/timeline/recorded_target.h"
#include "src/snapshot/command_line.h"

namespace nmtx::cli {

std::shared_ptr<control::Target> redacted_target(snapshot::History history) {
  snapshot::Process process = history.latest().process;
  const std::string shown = snapshot::CommandLine::of_text(process.command).text();
  if (shown != process.command) {
    process.command = base::intern(shown);
    history.describe(process, history.latest().stacks);
    for (const snapshot::Landmark which : snapshot::kLandmarks) {
      if (!history.landmark(which)) continue;
      auto landmark = std::make_shared<snapshot::Snapshot>(*history.landmark(which));
      landmark->process = process;
      history.set_landmark(which, std::move(landmark));
    }
  }
  return control::timeline::target_of(std::move(history));
}

}  // namespace nmtx::cli
