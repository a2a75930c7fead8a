import java.util.Random;

/** Fills the heap with objects that survive, so that the collector touches its tables, and then waits. */
public final class Collected {
  private static final Object[] KEPT = new Object[200_000];

  private Collected() {}

  public static void main(String[] args) throws Exception {
    Random random = new Random(1);
    for (int i = 0; i < 2 * KEPT.length; i++) {
      KEPT[random.nextInt(KEPT.length)] = new byte[512];
    }
    System.gc();
    System.out.println("READY");
    System.in.read();
  }
}
