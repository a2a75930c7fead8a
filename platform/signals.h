// Keeps the host's signal handlers off the calling thread for a while.
#pragma once

namespace nmtx::platform {

// Calls nest, and only the outermost pair makes system calls. Faults stay open, since a JVM handles some as a
// matter of course.
void defer_signals() noexcept;
void resume_signals() noexcept;

class SignalsDeferred {
 public:
  SignalsDeferred() noexcept { defer_signals(); }
  ~SignalsDeferred() { resume_signals(); }
  SignalsDeferred(const SignalsDeferred&) = delete;
  SignalsDeferred& operator=(const SignalsDeferred&) = delete;
};

// Undoes every deferral of the calling thread for the length of a wait, in which it must hold no lock.
class SignalsResumed {
 public:
  SignalsResumed() noexcept;
  ~SignalsResumed();
  SignalsResumed(const SignalsResumed&) = delete;
  SignalsResumed& operator=(const SignalsResumed&) = delete;

 private:
  int depth_;
};

}  // namespace nmtx::platform
