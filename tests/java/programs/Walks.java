import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Allocates at the end of random chains of calls of every kind, while the VM compiles, deoptimises and collects.
 * Prints the size of each block, and the stack that the VM itself gives for it.
 */
public final class Walks {
  static class Rule {
    boolean isDone(int left) {
      return left == 0;
    }
  }

  static final class OtherRule extends Rule {
    @Override
    boolean isDone(int left) {
      return left <= 0;
    }
  }

  private static final Method REFLECTED;
  private static final MethodHandle HANDLE;

  static {
    try {
      REFLECTED = Walks.class.getDeclaredMethod("step", int.class);
      HANDLE = MethodHandles.lookup().findVirtual(Walks.class, "step", MethodType.methodType(void.class, int.class));
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  private final Random random = new Random(1);
  private final List<String> lines = new ArrayList<>();
  private Rule rule = new Rule();
  private int round;

  private Walks() {}

  public static void main(String[] args) throws Exception {
    Thread collector = new Thread(Walks::collect);
    collector.setDaemon(true);
    collector.start();
    Walks walks = new Walks();
    for (; walks.round < Integer.parseInt(args[0]); walks.round++) {
      walks.step(walks.random.nextInt(12));
    }
    walks.lines.forEach(System.out::println);
    System.out.println("DONE");
    System.in.read();
  }

  private static void collect() {
    try {
      while (true) {
        System.gc();
        Thread.sleep(100);
      }
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }

  void step(int left) {
    if (rule.isDone(left)) {
      arrive();
      return;
    }
    // A kind of call that is new to the compiled code deoptimises it.
    switch (random.nextInt(Math.min(2 + round / 1500, 8))) {
      case 0:
        small(left - 1);
        break;
      case 1:
        withManyArguments(left - 1, 1, 2, 3, 4, 5, 6, 7, 8, 9);
        break;
      case 2:
        IntStream.of(left - 1).forEach(this::step);
        break;
      case 3:
        ((Runnable) Proxy.newProxyInstance(Walks.class.getClassLoader(), new Class<?>[] {Runnable.class},
            (proxy, method, none) -> REFLECTED.invoke(this, left - 1))).run();
        break;
      case 4:
        throughAHandle(left - 1);
        break;
      case 5:
        afterAnException(left - 1);
        break;
      case 6:
        // The VM's own code stands between the Java frames, up to JDK 11.
        java.security.AccessController.doPrivileged((java.security.PrivilegedAction<Void>) () -> {
          step(left - 1);
          return null;
        });
        break;
      default:
        small(left - 1);
    }
  }

  private void small(int left) {
    step(left);
  }

  private synchronized long withManyArguments(int left, long... rest) {
    step(left);
    return rest.length;
  }

  private void throughAHandle(int left) {
    try {
      HANDLE.invokeExact(this, left);
    } catch (Throwable e) {
      throw new IllegalStateException(e);
    }
  }

  private void afterAnException(int left) {
    try {
      random.nextInt(-1);
    } catch (IllegalArgumentException e) {
      step(left);
    }
  }

  private void arrive() {
    // A second kind of Rule deoptimises the compiled callers that counted on one, while they wait on the stack.
    if (round == 20_000) {
      rule = otherRule();
    }
    if (round % 16 == 0) {
      note(round + 1, Heap.malloc(round + 1), new Throwable());
    }
  }

  /** By name, or the verifier would load the class early. */
  private static Rule otherRule() {
    try {
      return (Rule) Class.forName("Walks$OtherRule").getDeclaredConstructor().newInstance();
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  private void note(int size, long address, Throwable here) {
    lines.add(size + " " + Arrays.stream(here.getStackTrace())
        .map(frame -> frame.getClassName() + "." + frame.getMethodName() + ":" + lineOf(frame))
        .collect(Collectors.joining(" ")));
  }

  /** When it shows hidden frames, JDK 8 gives a million and the bytecode index where there is no line. */
  private static int lineOf(StackTraceElement frame) {
    return frame.getLineNumber() < 1_000_000 ? Math.max(frame.getLineNumber(), 0) : 0;
  }
}
