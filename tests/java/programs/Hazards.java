import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import nmtx.NativeMemory;

/** Does what has crashed or misled other trackers, as each line of input says, and answers each with "=". */
public final class Hazards {
  private interface Chore {
    void run() throws Exception;
  }

  private static final List<Consumer<Runnable>> PLUGINS = new ArrayList<>();
  private static Instrumentation instrumentation;

  private Hazards() {}

  public static void premain(String options, Instrumentation given) {
    instrumentation = given;
  }

  public static void main(String[] args) throws Exception {
    Heap.free(Heap.malloc(1));
    System.out.println("READY");
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      String[] words = line.split(" ", 2);
      System.out.println("=" + answer(words[0], words.length > 1 ? words[1] : ""));
    }
  }

  private static Object answer(String request, String argument) throws Exception {
    switch (request) {
      case "churn":
        return repeatInBackground(() -> {
          Heap.free(Heap.malloc(0));
          Thread.yield();
        });
      case "report":
        return repeatInBackground(() -> NativeMemory.execute(argument));
      case "launch":
        return launch(argument);
      case "exhaust":
        return exhaustTheHeap();
      case "load":
        return PLUGINS.add(leakFromPlugin(Integer.parseInt(argument)));
      case "unload":
        return unload();
      case "redefine":
        return redefineWhileItRuns(Integer.parseInt(argument));
      case "exit":
        System.exit(Integer.parseInt(argument));
        return null;
      case "halt":
        Runtime.getRuntime().halt(Integer.parseInt(argument));
        return null;
      default:
        throw new IllegalArgumentException(request);
    }
  }

  private static Thread repeatInBackground(Chore chore) {
    Thread thread = new Thread(() -> {
      try {
        while (true) {
          chore.run();
        }
      } catch (Exception e) {
        e.printStackTrace();
      }
    });
    thread.setDaemon(true);
    thread.start();
    return thread;
  }

  /** Keeps 100 bytes afterwards: a child of vfork has had the use of this very thread's state. */
  private static String launch(String command) throws InterruptedException {
    try {
      Process child = new ProcessBuilder(command.split(" ", 3)).redirectErrorStream(true).start();
      try (BufferedReader output = new BufferedReader(new InputStreamReader(child.getInputStream(), "UTF-8"))) {
        return output.lines().collect(Collectors.joining(" ")) + " status " + child.waitFor();
      }
    } catch (IOException e) {
      return e.getMessage();
    } finally {
      Heap.malloc(100);
    }
  }

  private static Object exhaustTheHeap() {
    try {
      return new long[1 << 30];
    } catch (OutOfMemoryError e) {
      Heap.malloc(100);
      return e;
    }
  }

  /** The block's size is the plugin's number. */
  private static Consumer<Runnable> leakFromPlugin(int number) throws ReflectiveOperationException {
    Consumer<Runnable> plugin = Plugins.load(number);
    plugin.accept(() -> Heap.malloc(number));
    return plugin;
  }

  /** Returns how many classes it has unloaded. The tracker may hold one while it reads a name. */
  private static int unload() {
    List<WeakReference<Class<?>>> classes = new ArrayList<>();
    PLUGINS.forEach(plugin -> classes.add(new WeakReference<>(plugin.getClass())));
    PLUGINS.clear();
    while (classes.stream().anyMatch(type -> type.get() != null)) {
      System.gc();
    }
    return classes.size();
  }

  /** Keeps 1 byte from before the first redefinition, 2 from a method that has become obsolete, and 3 from after. */
  private static Object redefineWhileItRuns(int times) throws InterruptedException {
    Version1.run(() -> Heap.malloc(1));
    CountDownLatch running = new CountDownLatch(1);
    repeatInBackground(() -> Version1.run(() -> {
      Heap.free(Heap.malloc(0));
      running.countDown();
    }));
    running.await();
    Version1.run(() -> {
      for (int i = 0; i < times; i++) {
        redefineAs(i % 2 == 0 ? "Version2" : "Version1");
        System.gc();
      }
      Heap.malloc(2);
    });
    return Version1.run(() -> Heap.malloc(3));
  }

  private static void redefineAs(String version) {
    byte[] code = Plugins.renamed("Hazards$" + version, version, "Version1");
    try {
      instrumentation.redefineClasses(new ClassDefinition(Version1.class, code));
    } catch (ClassNotFoundException | UnmodifiableClassException e) {
      throw new IllegalStateException(e);
    }
  }

  static final class Version1 {
    static String run(Runnable work) {
      work.run();
      return "first version";
    }
  }

  static final class Version2 {
    static String run(Runnable work) {
      Objects.requireNonNull(work).run();
      return "second version";
    }
  }
}
