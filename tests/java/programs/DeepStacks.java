import java.net.URL;
import java.security.CodeSource;
import java.security.ProtectionDomain;
import java.security.cert.Certificate;
import java.util.function.Consumer;

/**
 * Allocates a byte below as many layers as it has arguments, outermost first. Each is a class of its own,
 * given as "DEPTH URL": how many frames it has, and its code source.
 */
public final class DeepStacks {
  public static final class Layer0 implements Consumer<Object[]> {
    @Override
    public void accept(Object[] depthAndCallee) {
      descend((Integer) depthAndCallee[0], (Runnable) depthAndCallee[1]);
    }

    private void descend(int left, Runnable callee) {
      if (left > 0) {
        descend(left - 1, callee);
      } else {
        callee.run();
      }
    }
  }

  private static final class Loader extends ClassLoader {
    Class<?> define(byte[] code, URL location) {
      CodeSource source = new CodeSource(location, (Certificate[]) null);
      return defineClass(null, code, 0, code.length, new ProtectionDomain(source, null));
    }
  }

  private DeepStacks() {}

  @SuppressWarnings("unchecked")
  public static void main(String[] args) throws Exception {
    Runnable work = () -> Heap.malloc(1);
    for (int i = args.length - 1; i >= 0; i--) {
      String[] words = args[i].split(" ");
      byte[] code = Plugins.renamed("DeepStacks$Layer0", "Layer0", "Layer" + (char) ('A' + i));
      Consumer<Object[]> layer =
          (Consumer<Object[]>) new Loader().define(code, new URL(words[1])).getConstructor().newInstance();
      Object[] depthAndCallee = {Integer.valueOf(words[0]), work};
      work = () -> layer.accept(depthAndCallee);
    }
    Heap.free(Heap.malloc(1));
    System.out.println("READY");
    System.in.read();
    work.run();
    System.out.println("DONE");
    System.in.read();
  }
}
