// The HTML report: one file that needs no network.
#pragma once

#include <string>

#include "src/commands/command.h"
#include "src/formats/frame_sources.h"

namespace nmtx::cli::html {

// Throws std::runtime_error if this program was built without the page.
std::string page(commands::Target& target, const formats::DebugLookup& lookup);

}  // namespace nmtx::cli::html
