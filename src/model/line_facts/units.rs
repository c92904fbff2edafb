//! Durations and status codes, as logs write them.

use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unit {
    Nanoseconds,
    Microseconds,
    Milliseconds,
    Seconds,
    Minutes,
}

impl Unit {
    pub fn named(name: &[u8]) -> Option<Unit> {
        match name {
            b"ns" | b"nanos" => Some(Unit::Nanoseconds),
            b"us" | b"micros" | b"\xc2\xb5s" | b"\xce\xbcs" => Some(Unit::Microseconds),
            b"ms" | b"msec" | b"msecs" | b"millis" | b"milliseconds" => Some(Unit::Milliseconds),
            b"s" | b"sec" | b"secs" | b"seconds" => Some(Unit::Seconds),
            _ => None,
        }
    }

    pub fn times(self, number: &str) -> Option<Duration> {
        let seconds = match self {
            Unit::Nanoseconds => 1e-9,
            Unit::Microseconds => 1e-6,
            Unit::Milliseconds => 1e-3,
            Unit::Seconds => 1.0,
            Unit::Minutes => 60.0,
        };
        Duration::try_from_secs_f64(number.parse::<f64>().ok()? * seconds).ok()
    }
}

/// Whether a key, in lower case and without punctuation, holds a duration; and in what unit, if it says.
pub(super) fn of_key(key: &[u8]) -> Option<Option<Unit>> {
    const NAMES: [&[u8]; 14] = [
        b"duration",
        b"dur",
        b"latency",
        b"elapsedtime",
        b"elapsed",
        b"took",
        b"timetaken",
        b"responsetime",
        b"requesttime",
        b"requestduration",
        b"processtime",
        b"totaltime",
        b"grpctime",
        b"httplatency",
    ];
    match key {
        // nginx
        b"requesttime" | b"rt" => return Some(Some(Unit::Seconds)),
        // pino
        b"responsetime" | b"timems" | b"ms" => return Some(Some(Unit::Milliseconds)),
        b"latencyhuman" => return Some(None),
        _ => {}
    }
    NAMES.iter().find_map(|name| match key.strip_prefix(*name)? {
        [] => Some(None),
        unit => Unit::named(unit).map(Some),
    })
}

/// `12ms`, `1.5 s`, `1m4.2s`
pub(super) fn duration(text: &str) -> Option<Duration> {
    let length = text.bytes().take_while(|it| it.is_ascii_digit() || *it == b'.').count();
    let (number, unit) = text.split_at(length);
    match Unit::named(unit.trim_ascii_start().as_bytes()) {
        Some(unit) => unit.times(number),
        None => Unit::Minutes.times(number)?.checked_add(duration(unit.strip_prefix('m')?)?),
    }
}

/// Only the codes that servers send, so that an exit status such as 137 is not taken for one.
pub(super) fn http_status(text: &str) -> Option<u16> {
    let digits = text.split(' ').next().filter(|it| it.len() == 3)?;
    digits.parse().ok().filter(|code| {
        matches!(code, 101 | 200..=208 | 300..=308 | 400..=431 | 444 | 451 | 499..=511 | 520..=530)
    })
}

/// The HTTP status for a gRPC code, by its name or its number.
pub(super) fn grpc_status(code: &str) -> Option<u16> {
    const CODES: [(&str, u16); 17] = [
        ("ok", 200),
        ("canceled", 499),
        ("unknown", 500),
        ("invalidargument", 400),
        ("deadlineexceeded", 504),
        ("notfound", 404),
        ("alreadyexists", 409),
        ("permissiondenied", 403),
        ("resourceexhausted", 429),
        ("failedprecondition", 400),
        ("aborted", 409),
        ("outofrange", 400),
        ("unimplemented", 501),
        ("internal", 500),
        ("unavailable", 503),
        ("dataloss", 500),
        ("unauthenticated", 401),
    ];
    let name = code.to_ascii_lowercase().replace('_', "").replace("cancelled", "canceled");
    let by_number = code.parse().ok().and_then(|number: usize| CODES.get(number));
    by_number.or_else(|| CODES.iter().find(|it| it.0 == name)).map(|it| it.1)
}
