// Brings a process's history into this program, so that the heavy work on them is not the host's.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "src/cli/subject.h"

namespace nmtx::cli {

// A copy of the process, or the recording itself. `content` is as for `dump format=nmtx`. Throws
// std::runtime_error.
std::shared_ptr<commands::Target> fetch(const Subject& subject, std::string_view content,
                                        const AskOptions& options = {});

// Its main class or program.
std::string name_of(const Process& process);

}  // namespace nmtx::cli
