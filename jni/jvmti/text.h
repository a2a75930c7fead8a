// Java's strings and names as UTF-8, and back. What is not well formed becomes U+FFFD.
#pragma once

#include <jni.h>

#include <string>
#include <string_view>

namespace nmtx::jni {

// For the names that JVMTI gives.
std::string from_modified_utf8(std::string_view text);

// Null gives an empty string.
std::string to_utf8(JNIEnv* env, jstring text);

// Null, with an exception pending, if the Java heap is full.
jstring to_java(JNIEnv* env, std::string_view text);

}  // namespace nmtx::jni
