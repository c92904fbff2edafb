//! When a request may be sent: under kubectl's rate limit, and no sooner than the server has asked.

use std::{
    num::NonZeroU32,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use backon::{BackoffBuilder, ExponentialBuilder};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use http::{HeaderMap, Method, StatusCode, header::RETRY_AFTER};
use tokio::time::{Instant, sleep, sleep_until};

use crate::model::Time;

/// kubectl's own limits.
const QUOTA: Quota =
    Quota::per_second(NonZeroU32::new(50).unwrap()).allow_burst(NonZeroU32::new(300).unwrap());
/// As in client-go.
pub const MOST_RETRIES: u32 = 10;
pub const RETRY_DENIED_AFTER: Duration = Duration::from_secs(120);
/// Also for a server that asks for less, so that no retry follows at once.
const SHORTEST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_GUESSED_WAIT: Duration = Duration::from_secs(8);

pub struct Pacer {
    limiter: DefaultDirectRateLimiter,
    held_until: Mutex<Option<Instant>>,
}

impl Default for Pacer {
    fn default() -> Self {
        Self { limiter: RateLimiter::direct(QUOTA), held_until: Mutex::default() }
    }
}

impl Pacer {
    pub async fn until_ready(&self) {
        let held_until = *self.held_until();
        if let Some(time) = held_until.filter(|time| *time > Instant::now()) {
            sleep_until(time).await;
        }
        self.limiter.until_ready().await;
    }

    /// Keeps every request back. It is for the last refusal of one, whose caller may soon ask anew.
    pub fn hold(&self, wait: Duration) {
        let mut until = self.held_until();
        *until = Some(Instant::now() + wait).max(*until);
    }

    fn held_until(&self) -> MutexGuard<'_, Option<Instant>> {
        self.held_until.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// How long to wait before the same request is sent again, if the answer asks for that. A write that
/// got 429 was not made. One that got a server's error may have been, so it is never repeated.
pub fn wait_asked(
    method: &Method,
    code: StatusCode,
    headers: &HeaderMap,
    refusals: u32,
) -> Option<Duration> {
    let wait = match code {
        StatusCode::TOO_MANY_REQUESTS => {
            retry_after(headers).unwrap_or_else(|| back_off(refusals + 2, LONGEST_GUESSED_WAIT))
        }
        _ if code.is_server_error() && method == Method::GET => retry_after(headers)?,
        _ => return None,
    };
    Some(wait.max(SHORTEST_WAIT))
}

/// The API server gives seconds. A gateway may give a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    if let Ok(seconds) = text.parse::<u32>() {
        return Some(Duration::from_secs(seconds.into()));
    }
    let date = jiff::fmt::rfc2822::parse(text).ok()?.timestamp();
    Some(date.duration_since(Time::now()).try_into().unwrap_or_default())
}

/// A pause that doubles with each failure, spread so that many clients don't return at once.
pub fn back_off(failures: u32, longest: Duration) -> Duration {
    // The jitter adds up to as much again.
    let pauses = ExponentialBuilder::new().with_jitter().without_max_times();
    let pauses = pauses.with_min_delay(Duration::from_millis(150)).with_max_delay(longest / 2);
    pauses.build().nth(failures.saturating_sub(1).min(16) as usize).unwrap_or(longest)
}

/// Between three quarters of the length and all of it.
pub fn spread(length: Duration) -> Duration {
    length.mul_f64(1.0 - fastrand::f64() / 4.0)
}

/// Never returns before `least` has passed, however soon `work` does.
pub async fn no_sooner_than<T>(least: Duration, work: impl Future<Output = T>) -> T {
    futures::future::join(work, sleep(least)).await.0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(method: Method, code: u16, retry_after: Option<&str>) -> Option<u64> {
        let headers = retry_after.map(|text| (RETRY_AFTER, text.parse().unwrap()));
        let headers = HeaderMap::from_iter(headers);
        wait_asked(&method, code.try_into().unwrap(), &headers, 1).map(|wait| wait.as_secs())
    }

    #[test]
    fn only_a_request_that_surely_changed_nothing_is_repeated() {
        assert_eq!(seconds(Method::PATCH, 429, Some("7")), Some(7));
        assert_eq!(seconds(Method::GET, 503, Some("7")), Some(7));
        assert_eq!(seconds(Method::POST, 504, Some("7")), None);
        assert_eq!(seconds(Method::GET, 503, None), None);
        assert_eq!(seconds(Method::GET, 403, Some("7")), None);
    }

    #[test]
    fn any_form_of_the_header_gives_a_wait_of_a_second_or_more() {
        for odd in [None, Some("0"), Some("soon"), Some("Wed, 21 Oct 2015 07:28:00 GMT")] {
            assert_eq!(seconds(Method::GET, 429, odd), Some(1), "{odd:?}");
        }
        let distant = seconds(Method::GET, 429, Some("Fri, 01 Jan 2100 00:00:00 GMT"));
        assert!(distant > Some(86_400));
    }
}
