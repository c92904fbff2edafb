# cause: recommender's PRELOAD_MB was raised beyond its heap; it dies with OutOfMemoryError at each start
# object: deployment/$NS/recommender|pod/$NS/recommender-.*
# words: (?i)memory|heap|\boom|PRELOAD_MB
# wait: 35
PATCH='spec: {strategy: {type: Recreate}}' java_service recommender PRELOAD_MB=8 <<'END'
import com.sun.net.httpserver.HttpServer;
public class Main {
    static final java.util.List<byte[]> MODEL = new java.util.ArrayList<>();
    public static void main(String[] arguments) throws Exception {
        var log = org.slf4j.LoggerFactory.getLogger("com.example.recommender.App");
        log.warn("No metrics registry is configured");
        log.info("Loading the model");
        for (int i = 0; i < 4 * Integer.parseInt(System.getenv("PRELOAD_MB")); i++) MODEL.add(new byte[1 << 18]);
        var server = HttpServer.create(new java.net.InetSocketAddress(8080), 64);
        server.createContext("/", e -> { e.sendResponseHeaders(200, -1); e.close(); });
        server.start();
        log.info("Ready");
    }
}
END
web s/api:8080/recommender:8080/; ready; traffic http://web:8080 'GET /similar/*' 1; steady 20
k set env deploy/recommender PRELOAD_MB=256
expect_event 'Back-off restarting'
