// The commands about resident memory.
#pragma once

#include "src/analysis/diagnosis/diagnosis.h"
#include "src/commands/command.h"

namespace nmtx::commands {

Command resident_command();
Command diagnose_command();
Command trim_command();

// What `diagnose` reports, in words and with trends. `request` may be empty.
analysis::Diagnosis diagnosis_of(Target& target, const Request& request);

}  // namespace nmtx::commands
