// Where a class came from. It reads the JDK's fields and calls no Java method, so it needs no permission and
// runs none of the application's code. It keeps no reference to a class or a loader.
#pragma once

#include <jvmti.h>

#include <string_view>

#include "jni/jvmti/code_source_names.h"

namespace nmtx::jni {

// Null if there is none. Unlike FindClass, it asks none of the application's loaders.
jclass find_jdk_class(JNIEnv* env, const char* name);

// All of these need a Java thread.
class ClassOrigins {
 public:
  struct Origin {
    std::string_view code_source;  // as in Frame
    bool can_be_unloaded = true;
  };

  ClassOrigins(jvmtiEnv* jvmti, JNIEnv* env);

  Origin of(JNIEnv* env, jclass type);

 private:
  std::string_view code_source_of(JNIEnv* env, jclass type);

  jvmtiEnv* jvmti_;
  // The VM has the function up to JDK 24, and Class has the field since.
  jobject (*domain_function_)(JNIEnv*, jclass);
  jfieldID domain_field_;
  jfieldID source_, location_, protocol_, file_;
  CodeSourceNames names_;
};

}  // namespace nmtx::jni
