//! Tells the name of a server, such as `redis-stack`, from that of a tool for it, such as `redis-exporter`.

/// These go with a server's name in the name of the server itself. Any other word names a client.
const EDITIONS: &[&str] = &[
    "server",
    "cluster",
    "master",
    "primary",
    "replica",
    "sentinel",
    "broker",
    "db",
    "ha",
    "oss",
    "community",
    "enterprise",
    "stack",
    "xtradb",
    "cp",
    "crunchy",
];

/// `postgres` of `registry.example/library/postgres:17`
pub fn image_name(image: &str) -> &str {
    let last = image.rsplit('/').next().unwrap_or_default();
    last.split([':', '@']).next().unwrap_or_default()
}

/// Whether it has nothing but words that `is_program` accepts, editions and versions.
pub fn is_server_name(name: &str, is_program: impl Fn(&str) -> bool) -> bool {
    let words = name.split(['-', '_']).map(|word| word.trim_end_matches(char::is_numeric));
    let mut words = words.filter(|word| !word.is_empty() && !EDITIONS.contains(word)).peekable();
    words.peek().is_some() && words.all(is_program)
}
