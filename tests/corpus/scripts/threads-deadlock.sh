# cause: two threads of the JVM service seats deadlocked, and every reservation now hangs behind them; its health check still passes and nginx answers 504
# object: (deployment/$NS/seats|pod/$NS/seats-.*)
# words: (?i)dead ?lock|\bhang|hung|stuck|stall|block|silent|unresponsive|time[ds]? ?out|stopped (answer|respond|logg)|not (answer|respond)|slow
# wait: 40
java_service seats <<'END'
import com.sun.net.httpserver.*;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import java.nio.file.*;
import java.util.concurrent.Executors;
import org.slf4j.*;
public class Seats {
    static final Logger log = LoggerFactory.getLogger("com.example.seats.Seats");
    static final Object map = new Object(), holds = new Object();
    static void pause(long ms) { try { Thread.sleep(ms); } catch (InterruptedException e) { } }
    public static void main(String[] arguments) throws Exception {
        HttpServer server = HttpServer.create(new InetSocketAddress(8080), 128);
        server.createContext("/healthz", e -> { e.sendResponseHeaders(200, -1); e.close(); });
        server.createContext("/reserve", e -> {
            synchronized (map) { synchronized (holds) { log.info("Reserved {}", e.getRequestURI()); } }
            e.sendResponseHeaders(200, -1); e.close();
        });
        server.setExecutor(Executors.newCachedThreadPool());
        server.start();
        log.info("Started on port 8080");
        new Thread(() -> {
            while (!Files.exists(Path.of("/tmp/EXPIRE"))) pause(1000);
            log.info("Releasing expired holds");
            synchronized (holds) { pause(3000); synchronized (map) { log.info("Released"); } }
        }, "hold-expiry").start();
        while (true) {
            pause(15000);
            long[] stuck = ManagementFactory.getThreadMXBean().findDeadlockedThreads();
            if (stuck == null) continue;
            for (var thread : ManagementFactory.getThreadMXBean().getThreadInfo(new long[] {stuck[0]}))
                log.warn("Thread {} is BLOCKED on {} held by {}", thread.getThreadName(), thread.getLockName(), thread.getLockOwnerName());
        }
    }
}
END
ready; web s/api:8080/seats:8080/; ready; traffic http://web:8080 'POST /reserve/*,POST /reserve/*,POST /reserve/*,GET /static/map.svg' 2; steady 40
k label service seats tier=core
set_in_pod "$(pod seats)" EXPIRE=1
expect_log web 'upstream timed out'
