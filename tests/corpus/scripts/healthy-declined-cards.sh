# cause: none: the card service logs each declined card and bad coupon as an error with a Java stack trace, at a steady rate
# object: none
java_service cards <<'END'
import com.sun.net.httpserver.HttpServer;
public class Main {
    static class CardDeclinedException extends Exception { CardDeclinedException(String why) { super(why); } }
    public static void main(String[] arguments) throws Exception {
        var log = org.slf4j.LoggerFactory.getLogger("com.example.cards.ChargeService");
        var server = HttpServer.create(new java.net.InetSocketAddress(8080), 64);
        server.createContext("/healthz", e -> { e.sendResponseHeaders(200, -1); e.close(); });
        server.createContext("/charge", e -> {
            double luck = Math.random();
            int status = luck < .08 ? 402 : luck < .12 ? 400 : 200;
            if (status == 402) log.error("Charge failed", new CardDeclinedException("insufficient funds"));
            if (status == 400) log.error("Charge failed", new IllegalArgumentException("coupon has expired"));
            log.info("POST /charge status={}", status);
            e.sendResponseHeaders(status, -1);
            e.close();
        });
        server.start();
    }
}
END
web s/api:8080/cards:8080/; ready; traffic http://web:8080 'POST /charge' 3; steady 45
k annotate deploy cards reviewed=january
