package org.engine;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.concurrent.Callable;

/** A framework that has the main method and runs a user's task. Usage: Worker TASK_CLASS ARGUMENT. */
public final class Worker {
  private Worker() {}

  private static void runStages(int stages, Callable<?> task) throws Exception {
    if (stages == 0) {
      task.call();
    } else {
      runStages(stages - 1, task);
    }
  }

  public static void main(String[] args) throws Exception {
    Callable<?> task = (Callable<?>) Class.forName(args[0]).getConstructor(String.class).newInstance(args[1]);
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
    System.out.println("READY");
    in.readLine();
    runStages(20, task);
    System.out.println("DONE");
    in.readLine();
  }
}
