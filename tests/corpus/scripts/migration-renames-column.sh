# cause: Job schema-0042 succeeded in renaming products.cents, which the running catalogue still selects
# object: job/$NS/schema-0042|pod/$NS/(schema-0042-.*|postgres-0)|deployment/$NS/catalogue|statefulset/$NS/postgres
# words: (?i)column|schema(?!-0042)|migrat|renam|(after|since).*schema-0042|schema-0042.*(ran|before)
# wait: 40
postgres; ready
java_service catalogue DB_PASSWORD=@db-auth/password <<'END'
import com.sun.net.httpserver.HttpServer;
import java.sql.*;
public class Main {
    public static void main(String[] arguments) throws Exception {
        var log = org.slf4j.LoggerFactory.getLogger("com.example.catalogue.ItemController");
        var db = DriverManager.getConnection("jdbc:postgresql://postgres/shop", "shop", System.getenv("DB_PASSWORD"));
        var server = HttpServer.create(new java.net.InetSocketAddress(8080), 64);
        server.createContext("/healthz", e -> { e.sendResponseHeaders(200, -1); e.close(); });
        server.createContext("/items", e -> {
            int status = 200;
            try (var statement = db.createStatement()) {
                statement.executeQuery("SELECT name, cents FROM products LIMIT 5");
            } catch (SQLException error) {
                log.error("Request processing failed", error);
                status = 500;
            }
            log.info("Completed GET {} with status {}", e.getRequestURI(), status);
            e.sendResponseHeaders(status, -1);
            e.close();
        });
        server.start();
    }
}
END
ready; traffic http://catalogue:8080 'GET /items/*' 1; steady 40
k apply -f - <<'END'
apiVersion: batch/v1
kind: Job
metadata: {name: schema-0042}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: apply
          image: lab.test/postgres:1
          command: [psql, -e, -h, postgres, -U, shop, -c, "ALTER TABLE products RENAME COLUMN cents TO price_cents"]
          env: [{name: PGPASSWORD, valueFrom: {secretKeyRef: {name: db-auth, key: password}}}]
END
expect_log catalogue 'does not exist'
