package nmtx;

import java.util.BitSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Judges whether code that is run again and again leaks native memory. {@link NativeMemory#assertNoLeak} is
 * the short form; this class is for test frameworks that run the code themselves.
 *
 * <pre>{@code
 * try (LeakCheck check = LeakCheck.start(8)) {
 *   do {
 *     codeUnderTest();
 *   } while (check.needsAnotherRun());
 * }
 * }</pre>
 *
 * <p>The first run is a warm-up, and up to three rounds of runs follow. The code leaks if one library holds
 * more blocks or mapped memory after each of them. Memory that a garbage collection frees is no leak.
 *
 * <p>The check covers what the calling thread allocates, whichever thread frees it, so tests may run in
 * parallel. It leaves out the JVM's own allocations. While it is open, every allocation in the process takes a
 * stack, which is slow. Only the thread that started it may use it.
 */
public final class LeakCheck implements AutoCloseable {
  /** After each round, cleaners get pauses that double up to these. The last round decides, so it waits long. */
  private static final long[] LONGEST_PAUSE_MILLIS = {16, 16, 512};
  private static final int SITES_SHOWN = 3;

  /** Scope names are kept for good, so checks reuse them. */
  private static final BitSet NUMBERS_IN_USE = new BitSet();

  private final int runsPerRound;
  private final int number;
  private final Thread thread = Thread.currentThread();
  private final String threadLabel = VirtualThreads.isVirtual(thread) ? null : thread.getName();
  private final Holdings leftByEarlierChecks;
  private final Scope scope;

  private long runs;
  private Holdings afterWarmUp;
  private Holdings afterLastRound;
  private Set<String> suspects; // the owners that grew in every round; null before the first
  private boolean decided;
  private boolean closed;

  private LeakCheck(int runsPerRound) {
    this.runsPerRound = runsPerRound;
    number = takeNumber();
    if (threadLabel != null) {
      Bridge.labelThread(threadLabel);
    }
    leftByEarlierChecks = liveSites();
    Bridge.beginSampling();
    scope = new Scope(scopeName());
  }

  /**
   * Starts a check on the calling thread.
   *
   * @param runsPerRound enough to fill the code's caches and to meet its rarest leak
   * @return the open check
   * @throws IllegalArgumentException if {@code runsPerRound} is not positive
   * @throws IllegalStateException if tracking is off
   */
  public static LeakCheck start(int runsPerRound) {
    if (runsPerRound < 1) {
      throw new IllegalArgumentException("runsPerRound is not positive: " + runsPerRound);
    }
    requireTracking();
    return new LeakCheck(runsPerRound);
  }

  /**
   * Takes note that the code has run once more.
   *
   * @return true if it must run again, and false if it is clean
   * @throws AssertionError with the leaking stack, if it leaks
   * @throws IllegalStateException if the check has decided or is closed, or tracking is off
   */
  public boolean needsAnotherRun() {
    requireOwnThread();
    if (decided || closed) {
      throw new IllegalStateException("the leak check is over");
    }
    long runsSinceWarmUp = runs++;
    if (runsSinceWarmUp == 0) {
      afterWarmUp = holdings();
      afterLastRound = afterWarmUp;
    } else if (runsSinceWarmUp % runsPerRound == 0) {
      endRound((int) (runsSinceWarmUp / runsPerRound));
    }
    return !decided;
  }

  /**
   * Ends the check. A second call has no effect.
   *
   * @throws IllegalStateException if the code under test left a scope open
   */
  @Override
  public void close() {
    requireOwnThread();
    if (closed) {
      return;
    }
    closed = true;
    try {
      scope.close();
    } finally {
      Bridge.endSampling();
      synchronized (NUMBERS_IN_USE) {
        NUMBERS_IN_USE.clear(number);
      }
    }
  }

  private void endRound(int round) {
    Holdings now = holdings();
    narrowSuspects(now);
    for (long pause = 4; pause <= LONGEST_PAUSE_MILLIS[round - 1] && !suspects.isEmpty(); pause *= 2) {
      System.gc();
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(pause));
      now = holdings();
      narrowSuspects(now);
    }
    afterLastRound = now;
    decided = suspects.isEmpty() || round == LONGEST_PAUSE_MILLIS.length;
    if (decided && !suspects.isEmpty()) {
      throw new AssertionError(describe(now.above(afterWarmUp)));
    }
  }

  private void narrowSuspects(Holdings now) {
    Set<String> grew = new TreeSet<>(now.ownersThatGrewSince(afterLastRound));
    if (suspects != null) {
      grew.retainAll(suspects);
    }
    suspects = grew;
  }

  private String describe(Holdings leaked) {
    StringBuilder message = new StringBuilder("native memory leaked in " + (runs - 1) + " runs after a warm-up");
    for (String owner : suspects) {
      message.append('\n').append(owner).append(" kept ").append(size(leaked.bytes(owner), leaked.blocks(owner)));
      for (Site site : leaked.busiestSites(owner, SITES_SHOWN)) {
        message.append("\n  ").append(size(site.bytes, site.blocks)).append(" from");
        for (String frame : site.frames) {
          message.append("\n    ").append(frame);
        }
      }
    }
    return message.toString();
  }

  private static String size(long bytes, long blocks) {
    return bytes + " bytes in " + blocks + (blocks == 1 ? " block" : " blocks");
  }

  private Holdings holdings() {
    requireTracking();
    return liveSites().above(leftByEarlierChecks);
  }

  /** The thread's label finds what the code allocates inside scopes of its own. */
  private Holdings liveSites() {
    return new Holdings(Bridge.liveSites(scopeName(), threadLabel));
  }

  private String scopeName() {
    return "leak check " + number;
  }

  private void requireOwnThread() {
    if (Thread.currentThread() != thread) {
      throw new IllegalStateException("the leak check belongs to the thread " + thread.getName());
    }
  }

  private static void requireTracking() {
    if (!NativeMemory.isTracking()) {
      throw new IllegalStateException("cannot check for leaks: native memory tracking is off");
    }
  }

  private static int takeNumber() {
    synchronized (NUMBERS_IN_USE) {
      int number = NUMBERS_IN_USE.nextClearBit(1);
      NUMBERS_IN_USE.set(number);
      return number;
    }
  }
}
