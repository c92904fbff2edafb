package com.example.shop;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.math.BigDecimal;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.Executors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Quotes a price, and asks TAX_URL on the way if that is set. */
public class Pricing {
    static final Logger log = LoggerFactory.getLogger(Pricing.class);
    static final Map<String, BigDecimal> RATES = Map.of("EUR", BigDecimal.ONE, "USD", new BigDecimal("1.08"));

    /** Read again at each call, in the same order as the Python services do. */
    static String setting(String name, String fallback) throws IOException {
        for (String folder : new String[] {"/tmp", "/etc/config"}) {
            Path file = Path.of(folder, name);
            if (Files.exists(file)) return Files.readString(file).strip();
        }
        return System.getenv().getOrDefault(name, fallback);
    }

    static void fetchTax(String url) throws IOException {
        HttpURLConnection connection = (HttpURLConnection) new URL(url).openConnection();
        int timeout = Integer.parseInt(setting("TAX_TIMEOUT_MS", "4500"));
        connection.setConnectTimeout(timeout);
        connection.setReadTimeout(timeout);
        try (var body = connection.getInputStream()) {
            body.readAllBytes();
        }
    }

    static int quote() throws IOException {
        BigDecimal rate = RATES.get(setting("CURRENCY", "EUR"));
        int discount = Integer.parseInt(setting("DISCOUNT_PERCENT", "0"));
        String tax = setting("TAX_URL", "");
        if (!tax.isEmpty()) fetchTax(tax);
        return rate.multiply(BigDecimal.valueOf(10L * (100 - discount))).intValue();
    }

    static void handle(HttpExchange exchange) throws IOException {
        long began = System.nanoTime();
        int status = 200;
        String body = "{}";
        try {
            body = "{\"cents\": " + quote() + "}";
        } catch (IOException | RuntimeException error) {
            log.error("Could not compute a quote", error);
            status = 500;
        }
        log.info("GET /quote -> {} in {} ms", status, (System.nanoTime() - began) / 1_000_000);
        reply(exchange, status, body);
    }

    static void reply(HttpExchange exchange, int status, String body) throws IOException {
        try (exchange) {
            exchange.sendResponseHeaders(status, body.length());
            exchange.getResponseBody().write(body.getBytes());
        }
    }

    public static void main(String[] arguments) throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(8080), 128);
        server.createContext("/quote", Pricing::handle);
        server.createContext("/healthz", exchange -> reply(exchange, 200, "ok"));
        server.setExecutor(Executors.newFixedThreadPool(Integer.parseInt(setting("THREADS", "16"))));
        server.start();
        log.info("Started on port 8080");
    }
}
