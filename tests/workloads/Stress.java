import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Phaser;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/**
 * Stress THREADS LIVES ALLOCATIONS keeps THREADS workers alive. Each makes ALLOCATIONS allocations from a class
 * of its own and ends, and then a library is loaded and unloaded. That goes on until LIVES workers have started
 * and a line of input has come. It then prints its own COUNTS, and again after a further line has freed all.
 */
public final class Stress {
  private static final int LIVES_BETWEEN_COLLECTIONS = 50;
  private static final int CALLS_IN_A_LIFE = 100;
  private static final AtomicInteger LIVES = new AtomicInteger();
  private static final Phaser ALL_STARTED = new Phaser();

  private static int leastLives;
  private static int allocationsInALife;
  private static volatile boolean mayStop;

  private Stress() {}

  private static native void allocate(int count, long seed);

  /** The blocks and bytes ever allocated, the live blocks and bytes, and the mapped bytes. */
  private static native long[] counts();

  private static native void releaseAll();

  private static native void lowerPriority();

  public static void main(String[] args) throws Exception {
    System.loadLibrary("stress");
    int threads = Integer.parseInt(args[0]);
    leastLives = Integer.parseInt(args[1]);
    allocationsInALife = Integer.parseInt(args[2]);
    Thread.setDefaultUncaughtExceptionHandler((thread, e) -> {
      e.printStackTrace();
      Runtime.getRuntime().halt(1);
    });
    ALL_STARTED.bulkRegister(threads);
    List<Thread> keepers = new ArrayList<>();
    for (int i = 0; i < threads; i++) {
      keepers.add(new Thread(Stress::keepOneWorkerAlive));
    }
    keepers.forEach(Thread::start);
    System.out.println("READY");

    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
    input.readLine();
    mayStop = true;
    for (Thread keeper : keepers) {
      keeper.join();
    }
    printCounts();
    input.readLine();
    releaseAll();
    printCounts();
    input.readLine();
  }

  private static void keepOneWorkerAlive() {
    try {
      while (!mayStop || LIVES.get() < leastLives) {
        int life = LIVES.incrementAndGet();
        Consumer<Runnable> plugin = Plugins.load(life);
        Thread worker = new Thread(() -> plugin.accept(Stress::work), "worker-" + life);
        worker.start();
        worker.join();
        cycleLibrary();
        if (life % LIVES_BETWEEN_COLLECTIONS == 0) {
          System.gc();
          System.out.println("PROGRESS " + life);
        }
      }
    } catch (InterruptedException | ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  private static void work() {
    if (ALL_STARTED.getPhase() == 0) {
      ALL_STARTED.arriveAndAwaitAdvance();
    }
    // Else so many threads would leave next to no time for collections and reports.
    lowerPriority();
    for (int i = 0; i < CALLS_IN_A_LIFE; i++) {
      allocate(allocationsInALife / CALLS_IN_A_LIFE, ThreadLocalRandom.current().nextLong());
    }
  }

  /** One thread at a time, so that each load is a real one. */
  private static synchronized void cycleLibrary() {
    if (!Heap.cycleLibrary(System.getProperty("library"))) {
      throw new IllegalStateException("cannot load the library");
    }
  }

  private static void printCounts() {
    long[] counts = counts();
    System.out.printf("COUNTS allocated_blocks=%d allocated_bytes=%d malloc_blocks=%d malloc_bytes=%d mapped_bytes=%d"
        + " lives=%d unloaded_classes=%d%n", counts[0], counts[1], counts[2], counts[3], counts[4], LIVES.get(),
        ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount());
  }
}
