// A diagnosis in words, and the answer to `diagnose`.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "src/analysis/diagnosis/diagnosis.h"

namespace nmtx::formats {

inline constexpr std::string_view kSizesAreRequested =
    "Resident memory was not measured at both ends, so the sizes are those that were requested.";

// Writes the headline, the notes and each finding's summary. The snapshots are those that were diagnosed.
void put_into_words(analysis::Diagnosis& diagnosis, const Snapshot& before, const Snapshot& after);

// "libjvm.so: Symbol", or empty if nothing but a placeholder is known.
std::string holder_name(const analysis::Finding& finding);

// The indexes of the frames that a folded stack shows.
std::set<size_t> unfolded_frames(const analysis::Finding& finding);

enum class StackForm : uint8_t { Folded, Whole };

// These two expect put_into_words to have run.
std::string diagnosis_text(const analysis::Diagnosis& diagnosis, StackForm form = StackForm::Folded);
std::string diagnosis_json(const analysis::Diagnosis& diagnosis);

// A few lines for a log: the largest findings, each with the key frames of its stack, and any notes.
std::string short_diagnosis_text(const analysis::Diagnosis& diagnosis);

}  // namespace nmtx::formats
