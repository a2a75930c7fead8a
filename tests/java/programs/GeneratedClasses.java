import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.URL;
import java.security.CodeSource;
import java.security.ProtectionDomain;
import java.security.cert.Certificate;
import java.util.Random;
import java.util.Scanner;
import java.util.function.Consumer;

/** Generates classes and lets them be unloaded. Each line of input is a kind and a count, and is answered with "=". */
public final class GeneratedClasses {
  private static final class Loader extends ClassLoader {
    Class<?> define(byte[] code, String location) throws IOException {
      CodeSource source = new CodeSource(new URL(location), (Certificate[]) null);
      return defineClass(null, code, 0, code.length, new ProtectionDomain(source, null));
    }
  }

  private static final byte[] PLUGIN = Plugins.renamed("Plugins$Number000000", "Number000000", "Number000000");
  private static final Random RANDOM = new Random(1);
  private static int serial;

  private GeneratedClasses() {}

  public static void main(String[] args) throws Exception {
    byte[] wide = interfaceOf(1000);
    Heap.free(Heap.malloc(1));
    System.out.println("READY");
    for (Scanner input = new Scanner(System.in, "UTF-8"); input.hasNext(); System.out.println("=" + serial)) {
      String kind = input.next();
      for (int left = input.nextInt(); left > 0; left--) {
        generate(kind, wide);
        if (left % 200 == 1) {
          System.gc();
        }
      }
    }
  }

  private static void generate(String kind, byte[] wide) throws Exception {
    String numbered = String.format("Number%06d", ++serial);
    switch (kind) {
      case "wide":
        Class<?> type = new Loader().define(wide, "file:/queries/");
        Class.forName(type.getName(), true, type.getClassLoader());
        break;
      case "numbered":
        runIn(numbered, "file:/scripts/" + serial + ".jar", () -> Heap.free(Heap.malloc(1)));
        break;
      case "random":
        StringBuilder name = new StringBuilder();
        RANDOM.ints(numbered.length(), 'a', 'z').forEach(name::appendCodePoint);
        runIn(name.toString(), "file:/scripts/", () -> Heap.free(Heap.malloc(1)));
        break;
      default:
        runIn(numbered, "file:/scripts/" + serial + ".jar", () -> Heap.malloc(Long.parseLong(kind)));
    }
  }

  @SuppressWarnings("unchecked")
  private static void runIn(String name, String location, Runnable work) throws Exception {
    byte[] code = new String(PLUGIN, "ISO-8859-1").replace("Number000000", name).getBytes("ISO-8859-1");
    ((Consumer<Runnable>) new Loader().define(code, location).getConstructor().newInstance()).accept(work);
  }

  private static byte[] interfaceOf(int methods) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(bytes);
    out.writeInt(0xcafebabe);
    out.writeInt(52);
    out.writeShort(6 + methods);
    for (int i = -3; i < methods; i++) {
      out.writeByte(1);
      out.writeUTF(i < 0 ? new String[] {"Query", "java/lang/Object", "()V"}[i + 3] : "m" + i);
    }
    for (int name = 1; name <= 2; name++) {
      out.writeByte(7);
      out.writeShort(name);
    }
    // A public interface, its class and superclass, and no interfaces or fields.
    for (int value : new int[] {0x601, methods + 4, methods + 5, 0, 0, methods}) {
      out.writeShort(value);
    }
    for (int i = 0; i < methods; i++) {
      for (int value : new int[] {0x401, 4 + i, 3, 0}) {
        out.writeShort(value);
      }
    }
    out.writeShort(0);
    return bytes.toByteArray();
  }
}
