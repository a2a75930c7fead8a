import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.Deflater;

/** Prints READY, then obeys lines of "FUNCTION SIZE COUNT", and prints DONE, how that ended and what it holds. */
public final class Limited {
  private static final List<Object> KEPT = new ArrayList<>();
  private static long heldBytes;

  private Limited() {}

  private static native String perform(String action, long size, long count);

  private static String takeInJava(String function, int size, long count) throws ReflectiveOperationException {
    Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
    field.setAccessible(true);
    sun.misc.Unsafe unsafe = (sun.misc.Unsafe) field.get(null);
    String outcome = "granted";
    try {
      for (long i = 0; i < count; i++) {
        if (function.equals("Unsafe")) {
          unsafe.allocateMemory(size);
        } else {
          KEPT.add(function.equals("Deflater") ? new Deflater() : ByteBuffer.allocateDirect(size));
        }
        heldBytes += size;
      }
    } catch (OutOfMemoryError error) {
      outcome = "OutOfMemoryError";
    }
    return outcome + " " + heldBytes;
  }

  public static void main(String[] args) throws Exception {
    System.loadLibrary("limited");
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
    System.out.println("READY");
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      String[] words = line.split(" ");
      int size = Integer.parseInt(words[1]);
      long count = Long.parseLong(words[2]);
      boolean inJava = Character.isUpperCase(line.charAt(0));
      System.out.println("DONE " + (inJava ? takeInJava(words[0], size, count) : perform(words[0], size, count)));
    }
  }
}
