import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.spark.sql.api.java.UDF1;

/** A Spark function that leaks through Arrow, which allocates through Netty: it never closes its vectors. */
public final class ScoreOrder implements UDF1<Long, Integer> {
  private static final long serialVersionUID = 1;
  private static final int FEATURES = 32_000;
  private static final BufferAllocator ALLOCATOR = new RootAllocator();

  @Override
  public Integer call(Long id) {
    return features(id).getValueCount();
  }

  private static BigIntVector features(long id) {
    BigIntVector vector = new BigIntVector("features", ALLOCATOR);
    vector.allocateNew(FEATURES);
    for (int i = 0; i < FEATURES; i++) {
      vector.set(i, id + i);
    }
    vector.setValueCount(FEATURES);
    return vector;
  }
}
