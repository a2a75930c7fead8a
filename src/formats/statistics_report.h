// The tracker's own memory and health.
#pragma once

#include <string>

#include "src/formats/text.h"
#include "src/model/snapshot.h"
#include "src/model/statistics.h"

namespace nmtx::formats {

std::string statistics_text(const Snapshot& now, const Statistics& statistics, Scale scale);
std::string statistics_json(const Snapshot& now, const Statistics& statistics);

}  // namespace nmtx::formats
