// This library's place in LD_PRELOAD. Start scripts overwrite the list, as for an allocator, or clear it.
// The exec hooks may run after vfork, so they only use the stack.
#include <alloca.h>
#include <dlfcn.h>
#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/container/static_vector.hpp>
#include <climits>
#include <cstdlib>

#include "platform/binary/elf/redirect.h"
#include "platform/preload.h"

namespace nmtx::platform {
namespace {

using Environment = char* const*;
using Exec = int(const char* program, char* const* arguments, Environment environment);
using ExecInheriting = int(const char* program, char* const* arguments);
using Spawn = int(pid_t* child, const char* program, const posix_spawn_file_actions_t* actions,
                  const posix_spawnattr_t* attributes, char* const* arguments, Environment environment);

constexpr std::string_view kListKey = "LD_PRELOAD=";
constexpr std::string_view kListSeparators = ": ";
// These bound the use of the caller's stack.
constexpr size_t kMostVariables = 2048;
constexpr size_t kLongestList = PATH_MAX;

struct PassedOn {
  std::string_view library;  // its path, which ends in a null
  std::string_view wanted_in;
  std::string_view prefix;
  std::array<char*, 8> variables{};  // the rest are null
};

constinit PassedOn passed_on;

struct ExecOriginals {
  Exec* execve;
  Exec* execvpe;
  ExecInheriting* execv;
  ExecInheriting* execvp;
  Spawn* posix_spawn;
  Spawn* posix_spawnp;
};

constinit ExecOriginals exec_originals{};

std::string_view own_library_path() {
  Dl_info own{};
  return ::dladdr(&passed_on, &own) != 0 && own.dli_fname != nullptr ? own.dli_fname : "";
}

// By its file's name, so that another installation's copy counts.
bool lists_library(std::string_view list, std::string_view library) {
  while (!list.empty()) {
    const std::string_view entry = list.substr(0, list.find_first_of(kListSeparators));
    if (file_name_of(entry) == file_name_of(library)) return true;
    list.remove_prefix(std::min(entry.size() + 1, list.size()));
  }
  return false;
}

std::span<char* const> strings_of(char* const* list) {
  size_t count = 0;
  while (list != nullptr && list[count] != nullptr) count++;
  return {list, count};
}

bool is_preload_list(std::string_view variable) { return variable.starts_with(kListKey); }
bool is_passed_on(const char* variable) {
  return variable != nullptr && std::string_view(variable).starts_with(passed_on.prefix);
}

// Among the arguments too, for a program such as nohup or nice.
bool runs_wanted_program(const char* program, char* const* arguments) {
  const auto is_wanted = [](const char* word) {
    return word != nullptr && file_name_of(word) == passed_on.wanted_in;
  };
  return is_wanted(program) || std::ranges::any_of(strings_of(arguments), is_wanted);
}

// Calls `start` with the environment that `program` is to have.
template <typename Start>
int with_preload(const char* program, char* const* arguments, Environment environment, Start start) {
  const std::span<char* const> variables = strings_of(environment);
  std::string_view list;
  for (const std::string_view variable : variables) {
    if (is_preload_list(variable)) list = variable.substr(kListKey.size());
  }
  // A list that was cleared may have been so for a program that cannot load the library.
  const bool wanted = !list.empty() || runs_wanted_program(program, arguments);
  if (!wanted || lists_library(list, passed_on.library) || variables.size() > kMostVariables ||
      list.size() > kLongestList || access(passed_on.library.data(), R_OK) != 0)
    return start(environment);

  auto* const longer =
      static_cast<char*>(alloca(kListKey.size() + list.size() + passed_on.library.size() + 2));
  char* end = longer;
  for (const std::string_view piece :
       {kListKey, list, std::string_view(list.empty() ? "" : ":"), passed_on.library})
    end = std::ranges::copy(piece, end).out;
  *end = '\0';

  auto* const mended =
      static_cast<char**>(alloca((variables.size() + passed_on.variables.size() + 2) * sizeof(char*)));
  char** next = std::ranges::remove_copy_if(variables, mended, is_preload_list).out;
  if (std::ranges::none_of(variables, is_passed_on))
    next = std::ranges::copy_if(passed_on.variables, next, is_passed_on).out;
  next[0] = longer;
  next[1] = nullptr;
  return start(mended);
}

template <Exec* ExecOriginals::*kOriginal>
int exec_hook(const char* program, char* const* arguments, Environment environment) {
  return with_preload(program, arguments, environment, [&](Environment given) {
    return (exec_originals.*kOriginal)(program, arguments, given);
  });
}

template <ExecInheriting* ExecOriginals::*kOriginal, Exec* ExecOriginals::*kWithEnvironment>
int exec_inheriting_hook(const char* program, char* const* arguments) {
  const Environment inherited = environ;
  return with_preload(program, arguments, inherited, [&](Environment given) {
    return given == inherited ? (exec_originals.*kOriginal)(program, arguments)
                              : (exec_originals.*kWithEnvironment)(program, arguments, given);
  });
}

template <Spawn* ExecOriginals::*kOriginal>
int spawn_hook(pid_t* child, const char* program, const posix_spawn_file_actions_t* actions,
               const posix_spawnattr_t* attributes, char* const* arguments, Environment environment) {
  return with_preload(program, arguments, environment, [&](Environment given) {
    return (exec_originals.*kOriginal)(child, program, actions, attributes, arguments, given);
  });
}

}  // namespace

bool is_preloaded() noexcept {
  const char* const list = std::getenv(preload_variable());
  return list != nullptr && lists_library(list, own_library_path());
}

void pass_preload_on(const char* wanted_in, const char* prefix) noexcept {
  const std::string_view library = own_library_path();
  if (!library.starts_with('/') || library.find_first_of(special_in_preload()) != std::string_view::npos)
    return;
  passed_on = {library, wanted_in, prefix};
  auto room = passed_on.variables.begin();
  for (char* const variable : strings_of(environ)) {
    if (room != passed_on.variables.end() && is_passed_on(variable)) *room++ = variable;
  }

  boost::container::static_vector<Hook, sizeof(ExecOriginals) / sizeof(void*)> hooks;
  const auto add = [&]<typename Function>(const char* name, Function*& original, Function* replacement) {
    void* const bound = bound_function(name);
    original = reinterpret_cast<Function*>(bound);
    if (bound != nullptr) hooks.push_back({name, bound, reinterpret_cast<void*>(replacement)});
  };
  using Originals = ExecOriginals;
  add("execve", exec_originals.execve, exec_hook<&Originals::execve>);
  add("execvpe", exec_originals.execvpe, exec_hook<&Originals::execvpe>);
  add("execv", exec_originals.execv, exec_inheriting_hook<&Originals::execv, &Originals::execve>);
  add("execvp", exec_originals.execvp, exec_inheriting_hook<&Originals::execvp, &Originals::execvpe>);
  add("posix_spawn", exec_originals.posix_spawn, spawn_hook<&Originals::posix_spawn>);
  add("posix_spawnp", exec_originals.posix_spawnp, spawn_hook<&Originals::posix_spawnp>);
  redirect_functions({hooks.data(), hooks.size()});
}

}  // namespace nmtx::platform
