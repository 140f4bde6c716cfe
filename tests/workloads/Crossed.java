import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.locks.ReentrantLock;

/** Two threads deadlock on monitors and two on locks. It exits at the end of its input. */
public class Crossed {
    static final CyclicBarrier holding = new CyclicBarrier(5);

    static void meet() {
        try {
            holding.await();
        } catch (Exception error) {
            throw new IllegalStateException(error);
        }
    }

    public static void main(String[] words) throws Exception {
        ReentrantLock[] locks = {new ReentrantLock(), new ReentrantLock()};
        for (int index = 0; index < 2; index++) {
            ReentrantLock own = locks[index], other = locks[1 - index];
            new Thread(() -> {
                synchronized (own) {
                    meet();
                    synchronized (other) {
                        System.exit(1);
                    }
                }
            }, "monitor-" + index).start();
            new Thread(() -> {
                own.lock();
                meet();
                other.lock();
            }, "lock-" + index).start();
        }
        meet();
        System.out.println("crossed");
        System.in.read();
        System.exit(0);
    }
}
