import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/** Keeps 3 bytes at a time below an upcall, and 5 in a virtual thread that has yielded. */
public final class ModernWalks {
  private static final int ROUNDS = 20_000;

  private ModernWalks() {}

  public static void main(String[] args) throws Throwable {
    sortInC();
    Thread.startVirtualThread(ModernWalks::yieldAndAllocate).join();
    System.out.println("DONE");
    System.in.read();
  }

  private static void sortInC() throws Throwable {
    Linker linker = Linker.nativeLinker();
    FunctionDescriptor comparison =
        FunctionDescriptor.of(ValueLayout.JAVA_INT, ValueLayout.ADDRESS, ValueLayout.ADDRESS);
    MethodHandle compare = MethodHandles.lookup().findStatic(ModernWalks.class, "compare", comparison.toMethodType());
    MemorySegment upcall = linker.upcallStub(compare, comparison, Arena.global());
    MethodHandle sort = linker.downcallHandle(linker.defaultLookup().find("qsort").orElseThrow(),
        FunctionDescriptor.ofVoid(ValueLayout.ADDRESS, ValueLayout.JAVA_LONG, ValueLayout.JAVA_LONG,
            ValueLayout.ADDRESS));
    MemorySegment pair = Arena.global().allocate(2);
    for (int i = 0; i < ROUNDS; i++) {
      sort.invokeExact(pair, 2L, 1L, upcall);
    }
  }

  private static int compare(MemorySegment first, MemorySegment second) {
    Heap.malloc(3);
    return 0;
  }

  private static void yieldAndAllocate() {
    for (int i = 0; i < ROUNDS; i++) {
      Thread.yield();
      Heap.malloc(5);
    }
  }
}
