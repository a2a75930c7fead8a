import com.sun.jna.Function;
import com.sun.jna.Pointer;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Looks malloc up through JNA before any tracker is there. Obeys lines of "take GROUP FUNCTION MIB
 * KIB", "touch GROUP" and "free GROUP", and prints DONE after each.
 */
public final class EarlyLookup {
  private static final Map<String, Function> FUNCTIONS = new HashMap<>();
  private static final Map<String, List<Pointer>> GROUPS = new HashMap<>();
  private static final Map<String, Long> SIZES = new HashMap<>();

  private EarlyLookup() {}

  private static void take(String group, Function allocate, long total, long size) {
    List<Pointer> blocks = new ArrayList<>();
    for (long taken = 0; taken < total; taken += size) {
      blocks.add(allocate.invokePointer(new Object[] {size}));
    }
    GROUPS.put(group, blocks);
    SIZES.put(group, size);
  }

  public static void main(String[] arguments) throws Exception {
    FUNCTIONS.put("malloc", Function.getFunction("c", "malloc"));
    FUNCTIONS.put("free", Function.getFunction("c", "free"));
    FUNCTIONS.put("hidden_malloc", Function.getFunction(arguments[0], "hidden_malloc"));
    System.out.println("READY");
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      String[] words = line.split(" ");
      String group = words[1];
      if (words[0].equals("take")) {
        take(group, FUNCTIONS.get(words[2]), Long.parseLong(words[3]) << 20, Long.parseLong(words[4]) << 10);
      } else if (words[0].equals("touch")) {
        GROUPS.get(group).forEach(block -> block.setMemory(0, SIZES.get(group), (byte) 1));
      } else {
        GROUPS.remove(group).forEach(block -> FUNCTIONS.get("free").invokeVoid(new Object[] {block}));
      }
      System.out.println("DONE");
    }
  }
}
