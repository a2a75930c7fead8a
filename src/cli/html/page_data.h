// The figures that the page's script draws, as the JSON that page/model.js reads.
#pragma once

#include <string>

#include "src/cli/html/story.h"
#include "src/formats/frame_sources.h"

namespace nmtx::cli::html {

std::string page_data(const Story& story, formats::FrameSources& sources);

}  // namespace nmtx::cli::html
