#pragma once

#include <jni.h>

#include <string>
#include <vector>

namespace nmtx::jni {

// The VM's options from every source, in the order in which it read them, those that it ignored included.
// Empty if this VM does not tell.
std::vector<std::string> vm_arguments();

// The same for a VM that is about to be created, less those that it will read from files.
std::vector<std::string> expected_vm_arguments(const JavaVMInitArgs& given);

}  // namespace nmtx::jni
