// Usage: dump_tables TEXT POINTER_SIZE < QUESTIONS
// Answers "table OFFSET" with that table's fields, under llvm-objdump's names, and "pc OFFSET" with a
// function.
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>

#include "platform/cpu/powerpc/traceback.h"

namespace {

using namespace nmtx::powerpc;

std::string text_of(Bytes name) { return Reader(name).padded_string(name.size()); }

void print(const char* name, uint64_t value) { std::cout << name << '=' << value << ' '; }

template <typename Number>
void print(const char* name, const std::optional<Number>& value) {
  if (value) print(name, *value);
}

void print_flags(const TracebackTable& table) {
  using enum TracebackFlag;
  for (const auto& [name, flag] : {std::pair{"isGlobalLinkage", GlobalLinkage},
                                   {"isOutOfLineEpilogOrPrologue", OutOfLinePrologue},
                                   {"hasTraceBackTableOffset", HasCodeSize},
                                   {"isInternalProcedure", Internal},
                                   {"hasControlledStorage", HasControlledStorage},
                                   {"isTOCless", Tocless},
                                   {"isFloatingPointPresent", UsesFloatingPoint},
                                   {"isFloatingPointOperationLogOrAbortEnabled", LogsFloatingPoint},
                                   {"isInterruptHandler", InterruptHandler},
                                   {"isFuncNamePresent", HasName},
                                   {"isAllocaUsed", UsesAlloca},
                                   {"isCRSaved", SavesCr},
                                   {"isLRSaved", SavesLr},
                                   {"isBackChainStored", StoresBackChain},
                                   {"isFixup", Fixup},
                                   {"hasExtensionTable", HasExtension},
                                   {"hasVectorInfo", HasVectorInfo}}) {
    print(name, table.has(flag));
  }
}

void print_table(const TracebackTable& table) {
  print("Version", 0);  // any other is refused
  print("Language", table.language);
  print_flags(table);
  print("OnConditionDirective", table.on_condition());
  print("NumOfFPRsSaved", table.fprs_saved());
  print("NumOfGPRsSaved", table.gprs_saved());
  print("NumberOfFixedParms", table.fixed_parameters);
  print("NumberOfFPParms", table.float_parameters);
  print("hasParmsOnStack", table.parameters_on_stack);
  print("ParmsType", table.parameter_types);
  print("TraceBackTableOffset", table.code_size);
  print("HandlerMask", table.handler_mask);
  if (table.has(TracebackFlag::HasName)) {
    print("FunctionNameLen", table.name.size());
    std::cout << "FunctionName=" << text_of(table.name) << ' ';
  }
  print("AllocaRegister", table.alloca_register);
  if (const auto& vectors = table.vector_info) {
    print("NumberOfVRSaved", vectors->registers_saved);
    print("isVRSavedOnStack", vectors->saved_on_stack);
    print("hasVarArgs", vectors->has_varargs);
    print("NumberOfVectorParms", vectors->parameters);
    print("hasVMXInstruction", vectors->uses_vmx);
    print("VectorParmsInfoString", vectors->parameter_types);
  }
  print("ExtensionTable", table.extension_flags);
  print("EHInfo", table.exception_info);
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 3) return 2;
  std::ifstream file(arguments[1], std::ios::binary);
  const std::string content(std::istreambuf_iterator<char>(file), {});
  const Bytes text(std::as_bytes(std::span(content)));
  const Abi abi = std::string(arguments[2]) == "8" ? kAix64 : kAix32;

  std::ios::sync_with_stdio(false);
  std::cin.tie(nullptr);
  std::string question;
  for (uint64_t offset = 0; std::cin >> question >> offset; std::cout << '\n') {
    if (question == "table") {
      if (const auto table = decode_traceback_table(text, offset, abi)) print_table(*table);
    } else if (const auto function = find_function(text, offset, abi)) {
      std::cout << text_of(function->name) << ' ' << function->entry << ' ' << function->displacement;
    }
  }
}
