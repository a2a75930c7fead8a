import java.util.Queue;
import java.util.Random;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.zip.Deflater;
import org.apache.spark.sql.api.java.UDF1;

/** A Spark function that leaks through the JDK: it returns each Deflater to a pool that it never takes from. */
public final class CompressOrder implements UDF1<Long, Integer> {
  private static final long serialVersionUID = 1;
  private static final Queue<Deflater> POOL = new ConcurrentLinkedQueue<>();

  @Override
  public Integer call(Long id) {
    byte[] order = new byte[64 << 10];
    new Random(id).nextBytes(order);
    return compressedSize(order);
  }

  private static int compressedSize(byte[] order) {
    Deflater deflater = new Deflater();
    deflater.setInput(order);
    deflater.finish();
    int size = deflater.deflate(new byte[2 * order.length]);
    POOL.add(deflater);
    return size;
  }
}
