//! The fields of a line of JSON or logfmt, wherever in the line they begin.

use std::time::Duration;

use super::units::{self, Unit};
use crate::model::Level;

/// No key of interest is longer, once its punctuation is gone.
const LONGEST_KEY: usize = 28;

#[derive(Default)]
pub(super) struct Fields<'a> {
    pub level: Option<Level>,
    pub message: Option<&'a str>,
    pub error: Option<&'a str>,
    pub status: Option<&'a str>,
    /// A status only in a line that also has a method or a path.
    pub code: Option<&'a str>,
    pub grpc_code: Option<&'a str>,
    pub method: Option<&'a str>,
    pub path: Option<&'a str>,
    pub url: Option<&'a str>,
    pub duration: Option<Duration>,
    /// A bare number, and the unit that the line's other keys show it to have.
    pub bare_duration: Option<&'a str>,
    pub implied_unit: Option<Unit>,
    pub backlog: Option<u32>,
    /// It names a client, or another server's status beside its own.
    pub is_of_server: bool,
    pub is_of_client: bool,
    /// It gives the reason for a status that the access log has too.
    pub is_of_error_log: bool,
}

impl<'a> Fields<'a> {
    pub fn of(text: &'a str) -> Self {
        let (bytes, mut fields) = (text.as_bytes(), Self::default());
        // The depth at which an object about something else began, such as `"upstream":{`.
        let (mut at, mut depth, mut foreign) = (0, 0_u32, None);
        while let Some(&byte) = bytes.get(at) {
            let (key, end) = match byte {
                b'"' => quoted(text, at),
                _ if is_in_key(byte) => {
                    let end = at + bytes[at..].iter().take_while(|&&it| is_in_key(it)).count();
                    (&text[at..end], end)
                }
                _ => {
                    depth = (depth + u32::from(byte == b'{')).saturating_sub((byte == b'}').into());
                    foreign.take_if(|began| byte == b'}' && depth <= *began);
                    at += 1;
                    continue;
                }
            };
            let start = match (byte, &bytes[end..]) {
                (_, [b'=', ..]) => end + 1,
                (b'"', [b':', b' ', ..]) => end + 2,
                (b'"', [b':', ..]) => end + 1,
                _ => {
                    // klog's structured form: `file.go:12] "Message" key="value"`.
                    if byte == b'"' && bytes[..at].ends_with(b"] ") && is_klog(bytes) {
                        fields.message.get_or_insert(key);
                    }
                    at = end;
                    continue;
                }
            };
            let mut buffer = [0; LONGEST_KEY];
            let key = plain_key(key, &mut buffer);
            let value;
            (value, at) = match bytes.get(start) {
                Some(b'"') => quoted(text, start),
                Some(b'{') => {
                    foreign = foreign.or(is_about_another(key).then_some(depth));
                    at = start;
                    continue;
                }
                _ => {
                    let is_end = |it: &u8| matches!(it, b' ' | b',' | b'}' | b'\t' | b'"');
                    let end = start + bytes[start..].iter().take_while(|it| !is_end(it)).count();
                    (&text[start..end], end)
                }
            };
            match foreign {
                _ if value.is_empty() || value == "null" => {}
                None => fields.note(key, value),
                Some(_) if key == b"message" => drop(fields.error.get_or_insert(value)),
                Some(_) => {}
            }
        }
        fields
    }

    fn note(&mut self, key: &[u8], value: &'a str) {
        let field = match key {
            b"msg" | b"message" | b"event" | b"mt" | b"m" => &mut self.message,
            b"err" | b"error" | b"exception" | b"errormessage" | b"excinfo" | b"grpcerror" => {
                &mut self.error
            }
            b"status"
            | b"statuscode"
            | b"httpstatus"
            | b"httpstatuscode"
            | b"httpcode"
            | b"responsestatus"
            | b"respstatus"
            | b"httpresponsestatuscode"
            | b"responsecode" => &mut self.status,
            b"code" | b"resp" => &mut self.code,
            b"grpccode" | b"grpcstatus" | b"grpcstatuscode" => &mut self.grpc_code,
            b"method" | b"verb" | b"httpmethod" | b"requestmethod" | b"grpcmethod" => {
                &mut self.method
            }
            b"path" | b"uri" | b"route" | b"endpoint" | b"requestpath" | b"requesturi"
            | b"httppath" | b"httproute" | b"httptarget" | b"urlpath" | b"grpcservice" => {
                &mut self.path
            }
            b"url" | b"httpurl" | b"requesturl" => &mut self.url,
            // Traefik
            b"downstreamstatus" => {
                self.implied_unit = Some(Unit::Nanoseconds);
                &mut self.status
            }
            _ => return self.note_other(key, value),
        };
        field.get_or_insert(value);
    }

    fn note_other(&mut self, key: &[u8], value: &'a str) {
        match key {
            b"level" | b"lvl" | b"severity" | b"levelname" | b"loglevel" | b"l" => {
                self.level = self.level.or_else(|| level(value));
            }
            b"upstreamstatus" | b"remoteaddr" | b"remoteip" | b"remoteaddress" | b"clientip"
            | b"client" | b"useragent" | b"httpuseragent" => self.is_of_server = true,
            b"backlog" | b"depth" | b"lag" | b"pending" | b"waiting" | b"consumerlag"
            | b"queuedepth" | b"queuelength" | b"queuelen" | b"queuesize" | b"qsize"
            | b"pendingjobs" | b"pendingtasks" | b"pendingmessages" | b"messagesready" => {
                self.backlog = self.backlog.or(value.parse().ok());
            }
            b"spankind" | b"grpccomponent" => self.is_of_client = value == "client",
            // Envoy, and Rails with lograge
            b"responseflags" | b"view" => self.implied_unit = Some(Unit::Milliseconds),
            // Caddy
            b"logger" if value.starts_with("http.log.access") => {
                self.implied_unit = Some(Unit::Seconds);
            }
            b"logger" => self.is_of_error_log = value.starts_with("http.log.error"),
            _ => {
                let Some(unit) = units::of_key(key) else { return };
                let duration = units::duration(value).or_else(|| unit?.times(value));
                self.duration = self.duration.or(duration);
                if key == b"duration" {
                    self.bare_duration = Some(value);
                }
            }
        }
    }
}

/// pino and bunyan write numbers.
fn level(value: &str) -> Option<Level> {
    match value {
        "10" | "20" => Some(Level::Debug),
        "30" => Some(Level::Info),
        "40" => Some(Level::Warning),
        "50" => Some(Level::Error),
        "60" => Some(Level::Fatal),
        _ => Level::from_word(value),
    }
}

fn is_klog(bytes: &[u8]) -> bool {
    matches!(bytes, [b'I' | b'W' | b'E' | b'F', b'0' | b'1', ..])
}

fn is_in_key(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-')
}

fn is_about_another(key: &[u8]) -> bool {
    matches!(key, b"upstream" | b"backend" | b"origin" | b"err" | b"error" | b"exception")
}

/// `statusCode`, `status_code` and `status.code` are one key.
fn plain_key<'a>(key: &str, buffer: &'a mut [u8; LONGEST_KEY]) -> &'a [u8] {
    let mut length = 0;
    for byte in key.bytes().filter(u8::is_ascii_alphanumeric) {
        let Some(place) = buffer.get_mut(length) else { return &[] };
        *place = byte.to_ascii_lowercase();
        length += 1;
    }
    &buffer[..length]
}

/// What lies between the quote at `open` and its partner, and where the text goes on.
fn quoted(text: &str, open: usize) -> (&str, usize) {
    let (bytes, mut at) = (text.as_bytes(), open + 1);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'"' => return (&text[open + 1..at], at + 1),
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
    (&text[open + 1..], text.len())
}
