// Keeps one block from the bottom of a deep recursion, until its input ends.
#include <stdio.h>
#include <stdlib.h>

static void* volatile kept;

__attribute__((noinline)) static void descend(int left) {
  if (left > 0) {
    descend(left - 1);
  } else {
    kept = malloc(12345);
  }
  __asm__ volatile("" ::: "memory");  // no tail call
}

int main(void) {
  descend(3000);
  puts("DONE");
  fflush(stdout);
  getchar();
  return 0;
}
