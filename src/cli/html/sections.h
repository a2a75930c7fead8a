// The parts of the page that can be read without scripts, as HTML.
#pragma once

#include <string>

#include "src/cli/html/story.h"
#include "src/formats/frame_sources.h"

namespace nmtx::cli::html {

std::string title(const Story& story);
std::string overview_section(const Story& story);
std::string diagnosis_section(const Story& story, formats::FrameSources& sources);
std::string ledger_section(const Story& story);
std::string footer(const Story& story);

}  // namespace nmtx::cli::html
