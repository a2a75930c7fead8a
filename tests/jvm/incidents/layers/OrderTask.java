package com.shop;

import io.netty.buffer.PooledByteBufAllocator;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.zip.Deflater;

/** A user's task, which leaks through the JDK ("deflate") or through a library of several jars ("buffer"). */
public final class OrderTask implements Callable<Void> {
  private final List<Object> kept = new ArrayList<>();
  private final String action;

  public OrderTask(String action) {
    this.action = action;
  }

  private void deflate() {
    kept.add(new Deflater());
  }

  private void buffer() {
    PooledByteBufAllocator.DEFAULT.directBuffer(65536).writeZero(65536);
  }

  @Override
  public Void call() {
    for (int i = 0; i < 1200; i++) {
      if (action.equals("deflate")) {
        deflate();
      } else {
        buffer();
      }
    }
    return null;
  }
}
