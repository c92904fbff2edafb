# cause: none: a JVM service fails its startup probe for a while at each start, and logs a stack trace for an optional class; it was just rolled out without loss
# object: none
# wait: 50
PATCH='spec: {template: {spec: {terminationGracePeriodSeconds: 15, containers: [{name: claims, lifecycle: {preStop: {sleep: {seconds: 8}}}, startupProbe: {httpGet: {path: /healthz, port: 8080}, periodSeconds: 3, timeoutSeconds: 3, failureThreshold: 80}}]}}}' \
java_service claims <<'END'
import com.sun.net.httpserver.*;
import java.net.InetSocketAddress;
import org.slf4j.*;
public class Claims {
    public static void main(String[] arguments) throws Exception {
        Logger log = LoggerFactory.getLogger("com.example.claims.Claims");
        try { Class.forName("com.example.transport.NativeEpoll"); }
        catch (ClassNotFoundException e) { log.error("Native transport is not available, using NIO", e); }
        Thread.sleep(6000);
        HttpServer server = HttpServer.create(new InetSocketAddress(8080), 128);
        server.createContext("/healthz", e -> { e.sendResponseHeaders(200, -1); e.close(); });
        server.createContext("/claims/", e -> {
            int status = 200;
            try { Integer.parseInt(e.getRequestURI().getPath().substring(8)); }
            catch (NumberFormatException bad) { log.warn("Rejected a claim number", bad); status = 400; }
            log.info("GET {} -> {}", e.getRequestURI(), status);
            e.sendResponseHeaders(status, -1); e.close();
        });
        server.start();
        log.info("Started on port 8080");
    }
}
END
ready; traffic http://claims:8080 "$(printf 'GET /claims/*,%.0s' {1..9})GET /claims/undefined" 2; steady 15
k set env deploy/claims REGION_LABEL=west; ready
