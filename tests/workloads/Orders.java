// Each write to /dev/null has for its data the name of the method that makes it.
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;

public class Orders {
    public static FileOutputStream nowhere;

    static void saveOrder() throws IOException {
        nowhere.write("Orders.saveOrder".getBytes());
    }

    static void checkout() throws IOException {
        saveOrder();
    }

    static boolean awaitOrder() throws IOException {
        return System.in.read() >= 0;
    }

    static long addUp(long until) {
        long sum = 0;
        while (System.currentTimeMillis() < until)
            for (int n = 0; n < 1000000; n++)
                sum += n % 7;
        return sum;
    }

    static class Loader extends ClassLoader {
        Class<?> define(byte[] code) {
            return defineClass(null, code, 0, code.length);
        }
    }

    // New classes, and their compiled code, take the room of those that were unloaded.
    static void churn(int rounds) throws Exception {
        byte[] model = Orders.class.getResourceAsStream("Made00000.class").readAllBytes();
        String text = new String(model, StandardCharsets.ISO_8859_1);
        for (int round = 0; round < rounds; round++) {
            String renamed = text.replace("Made00000", "Made" + (10000 + round));
            var maker = new Loader().define(renamed.getBytes(StandardCharsets.ISO_8859_1));
            var constructor = maker.getDeclaredConstructor();
            constructor.setAccessible(true);
            var made = (AutoCloseable) constructor.newInstance();
            made.close();
            Thread.sleep(20);
            made.close();
            Thread.sleep(round % 2 * 40);
            made = null;
            constructor = null;
            maker = null;
            System.gc();
        }
    }

    public static void main(String[] words) throws Exception {
        nowhere = new FileOutputStream("/dev/null");
        if (words[0].equals("churn"))
            churn(Integer.parseInt(words[1]));
        if (words[0].equals("spin"))
            addUp(System.currentTimeMillis() + Integer.parseInt(words[1]));
        if (words[0].equals("wait")) {
            System.out.println("ready");
            while (awaitOrder())
                checkout();
        }
        checkout();
    }
}

class Made00000 implements AutoCloseable {
    public void close() throws IOException {
        Orders.nowhere.write("Made00000.close".getBytes());
    }
}
