// The tables of commands and flags, as text.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "src/commands/command.h"
#include "src/commands/flags.h"

namespace nmtx::commands {

// As they are typed: "scale=KB|MB", "-XX:NMTSampleInterval=SIZE".
std::string term_of(const Option& option);
std::string term_of(const Flag& flag);

// Its help, and its default.
std::string meaning_of(const Flag& flag);

// A line for each.
std::string command_list(std::span<const Command> table);

// `usage` is what follows "Usage: "; by default, the name and its options.
std::string command_help(const Command& command, std::string_view usage = {});

std::string flag_help();

}  // namespace nmtx::commands
