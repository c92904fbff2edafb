//! One request for one run's log.

use std::{sync::Arc, time::Duration};

use jiff::SignedDuration;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::{
    baseline::{DeepReads, Held},
    container::{Instance, Progress, RunLog, Served},
    cursor::{Cursor, Flood, Verdict},
    records::{Records, Timestamped, split_time},
};
use crate::{
    model::*,
    source::cluster::{
        Shared,
        call::Call,
        call::Page,
        connection::Error,
        resource::{Resource, object_path},
    },
};

/// Longer than it takes to notice a dead link, so that a node isn't blamed for one.
const ANSWER_DEADLINE: Duration = Duration::from_secs(15);
/// Lines are gathered for this long, so that a busy log travels in few blocks.
const GATHER: Duration = Duration::from_millis(25);
/// How long a follow may be quiet once its container is known to have ended.
const LAST_WORDS: Duration = Duration::from_secs(2);
/// A plain read never reaches the end of a log that grows faster than it is served.
const CHASE: Duration = Duration::from_secs(5);
/// A follow replays up to two seconds of the log. In a flood that takes the kubelet far longer, so
/// one that starts straight after the backlog goes back at most a second's worth of its serving.
const MOST_REPLAYED: u64 = 50_000;
/// Given only a time, the kubelet parses the whole file to find it. So a read that resumes asks for
/// no more than the file's last lines: this many, or a few times what the read before it brought.
const USUAL_REACH: u64 = 1000;
const STRAIGHT_AFTER: Duration = Duration::from_secs(2);
const SHORTEST_SILENCE: SignedDuration = SignedDuration::from_secs(10);
/// The kubelet waits up to five minutes before it restarts a container.
const LONGEST_BACK_OFF: SignedDuration = SignedDuration::from_mins(6);

pub enum End {
    /// The server ended the answer properly.
    Complete,
    /// Stopped by us: asked to, or on a stream that may be dead.
    Stopped,
    Quiet,
    /// The kubelet served another run than the one that we took for it.
    OtherRun,
    /// An error that the kubelet wrote as the body of a successful answer.
    Complaint(String),
    Failed(Error),
}

#[derive(Clone, Default)]
pub struct Signals {
    pub stop: CancellationToken,
    /// The container has ended: stop at the next silence.
    pub drain: CancellationToken,
}

pub struct Read {
    pub pod: ObjectRef,
    pub pod_uid: String,
    pub container: String,
    pub instance: Instance,
    pub run: RunLog,
    pub neighbour: Option<Cursor>,
    pub previous: bool,
    /// For a follow, how long it may be quiet before it is opened anew.
    pub follow: Option<Duration>,
    pub tail: Option<u64>,
    /// Only the tail is wanted, however much has been written since the last read.
    pub is_sample: bool,
    /// Set if it may ask for a longer tail than it was given.
    pub deep_reads: Option<DeepReads>,
    /// Earlier reads were of another run, by their times. A few more and the times are disbelieved.
    pub is_sceptical: bool,
    pub signals: Signals,
}

/// The state of an answer as it comes in.
struct Intake {
    block: Vec<u8>,
    block_lines: u64,
    /// The time of the latest line, which lines without a time of their own share.
    time: Option<Time>,
    flood: Flood,
    /// The first line after a skipped file. The kubelet may serve that file twice.
    after_leap: Vec<u8>,
    /// `--tail 0` still reads one line, to have a place to resume from.
    is_muted: bool,
    /// The answer may start after the last line that we have, though no file was rotated.
    is_bounded: bool,
    /// The answer is of use only if it reaches back to the last line that we have.
    must_overlap: bool,
    /// It did not, and none of its lines were taken.
    fell_short: bool,
    /// The blocks of a tail, kept back until all of it has been seen.
    held: Option<Held>,
}

impl Read {
    pub async fn run(mut self, shared: &Shared) -> (RunLog, End) {
        let (lines_before, opened) = (self.run.lines, Time::now());
        let reach = (self.run.latest_lines * 4).clamp(USUAL_REACH, MOST_REPLAYED);
        let mut reach = Some(reach).filter(|_| !self.is_final(shared) && !self.is_sample);
        let end = loop {
            if let Some(end) = self.ask(shared, reach.take()).await {
                break end;
            }
        };
        self.run.latest_lines = self.run.lines - lines_before;
        if let Some(at) = self.found_silent_at(&end, opened) {
            shared.sink.send(Observation::LogRead { stream: self.run.stream.clone(), at }).await;
        }
        (self.run, end)
    }

    /// `None` if the read doesn't show that a running container has been silent for a while.
    fn found_silent_at(&self, end: &End, opened: Time) -> Option<Time> {
        let at = match (end, self.follow) {
            (End::Complete, None) => opened,
            // A follow that has brought lines may since have hung at a rotation.
            (End::Quiet, Some(_)) if self.run.latest_lines == 0 => Time::now(),
            _ => return None,
        };
        let last = self.run.cursor.last_time().filter(|_| self.instance.is_running)?;
        (at.duration_since(last) >= SHORTEST_SILENCE).then_some(at)
    }

    /// `None` if more lines than `reach` have been written since the last read, or a longer tail is needed.
    async fn ask(&mut self, shared: &Shared, reach: Option<u64>) -> Option<End> {
        let since = self.run.cursor.resume();
        let tail = self.tail.filter(|_| self.is_sample || (since.is_none() && !self.run.was_empty));
        let is_first = since.is_none() && self.follow.is_none() && self.neighbour.is_none();
        let deep_reads = self.deep_reads.take().filter(|_| is_first && tail.is_some());
        let unread = deep_reads.as_ref().map(|_| self.run.clone());
        let is_straight_after = self.run.tail_read.is_some_and(|at| at.elapsed() < STRAIGHT_AFTER);
        let is_bounded = is_straight_after && since.is_some() && self.follow.is_some();
        let reach = reach.filter(|_| since.is_some() && !is_bounded);
        let mut intake = Intake {
            block: Vec::new(),
            block_lines: 0,
            time: None,
            flood: Flood::new(Time::now()),
            after_leap: Vec::new(),
            is_muted: tail == Some(0),
            is_bounded,
            must_overlap: reach.is_some(),
            fell_short: false,
            held: (self.is_sample || deep_reads.is_some()).then(Held::default),
        };
        let since = since.or(shared.options.since).map(|time| time.strftime("%FT%TZ"));
        let call = Call::get(format!("{}/log", object_path(&self.pod)))
            .with("container", &self.container)
            .with("timestamps", true)
            .with_some("previous", self.previous.then_some(true))
            .with_some("follow", self.follow.map(|_| true))
            .with_some("sinceTime", since)
            .with_some(
                "tailLines",
                tail.map(|lines| lines.max(1)).or(is_bounded.then_some(MOST_REPLAYED)).or(reach),
            );
        let call = if self.follow.is_some() { call.uncompressed() } else { call };
        let end = self.receive(shared, call, &mut intake).await.unwrap_or_else(|end| end);
        self.flush(shared, &mut intake).await;
        if let Some(held) = intake.held.take() {
            let longer =
                tail.filter(|_| matches!(end, End::Complete)).and_then(|it| held.longer_tail(it));
            if let Some((longer, unread)) = longer.zip(unread)
                && deep_reads.is_some_and(|it| it.take_one())
            {
                (self.run, self.tail) = (unread, Some(longer));
                return None;
            }
            self.run.looks_bad = held.looks_bad().unwrap_or(self.run.looks_bad);
            held.send(shared).await;
        }
        let was_all_replay =
            matches!(end, End::Complete) && intake.time.is_some() && self.run.cursor.is_replaying();
        if intake.fell_short || (intake.must_overlap && was_all_replay) {
            return None;
        }
        if matches!(end, End::Complete) && intake.time.is_none() && self.may_have_restarted() {
            return Some(End::OtherRun);
        }

        let is_complete = matches!(end, End::Complete);
        self.run.tail_read = (is_complete && tail.is_some()).then(Instant::now);
        self.run.was_empty |= is_complete && intake.time.is_none();
        self.run.progress = match self.run.progress {
            _ if is_complete && self.follow.is_some() => Progress::Drained,
            _ if is_complete && self.is_final(shared) => Progress::Done,
            Progress::Drained if intake.time.is_none() => Progress::Drained,
            Progress::Unread if !is_complete && self.run.lines == 0 => Progress::Unread,
            _ => Progress::Begun,
        };
        Some(end)
    }

    /// An empty answer has no line to tell its run by. It may be the next run's, which the kubelet
    /// serves before the API shows it, so it is believed only after a few tries.
    fn may_have_restarted(&self) -> bool {
        let is_recent = |finished| Time::now().duration_since(finished) < LONGEST_BACK_OFF;
        self.is_sceptical
            && !self.previous
            && self.run.lines == 0
            && self.instance.finished.is_some_and(is_recent)
    }

    fn is_final(&self, shared: &Shared) -> bool {
        !self.instance.is_running || shared.options.once
    }

    /// Both sides of the result are ends. `Err` is for those that cut the work short.
    async fn receive(
        &mut self,
        shared: &Shared,
        call: Call,
        intake: &mut Intake,
    ) -> Result<End, End> {
        let (connection, signals) = (&shared.connection, self.signals.clone());
        let (epoch, opened, began) = (connection.epoch(), Time::now(), Instant::now());
        let stopped =
            signals.stop.run_until_cancelled(connection.until(|link| link.epoch != epoch));
        let draining = signals.drain.cancelled();
        let mut longest_quiet = self.follow.unwrap_or(connection.timeout);
        let alarm = sleep_until(began + longest_quiet);
        tokio::pin!(stopped, draining, alarm);
        let mut body = tokio::select! {
            body = connection.open(call, ANSWER_DEADLINE.min(connection.timeout)) => body.map_err(End::Failed)?,
            _ = &mut stopped => return Ok(End::Stopped),
        };
        let (mut records, mut heard, mut is_draining) = (Records::default(), Instant::now(), false);
        loop {
            let chunk = tokio::select! {
                chunk = connection.next_chunk(&mut body) => chunk.map_err(End::Failed)?,
                _ = &mut stopped => return Ok(End::Stopped),
                () = &mut draining, if !is_draining => {
                    (is_draining, longest_quiet) = (true, LAST_WORDS);
                    alarm.as_mut().reset(Instant::now());
                    continue;
                }
                () = &mut alarm => {
                    if intake.block.is_empty() && heard.elapsed() >= longest_quiet {
                        return Ok(End::Quiet);
                    }
                    // Time spent waiting for the engine is not the stream's silence.
                    let flushing = Instant::now();
                    self.flush(shared, intake).await;
                    heard += flushing.elapsed();
                    alarm.as_mut().reset(heard + longest_quiet);
                    continue;
                }
            };
            let Some(chunk) = chunk else { break };
            let (waited, was_empty, mut rest) =
                (heard.elapsed(), intake.block.is_empty(), &chunk[..]);
            while let Some(record) = records.next(&mut rest) {
                self.take(shared, intake, record, waited).await?;
            }
            heard = Instant::now();
            if was_empty && !intake.block.is_empty() {
                alarm.as_mut().reset(heard + GATHER);
            }
            let is_chasing = self.follow.is_none() && self.instance.is_running;
            if is_chasing && heard - began > CHASE && intake.time > Some(opened) {
                return Ok(End::Complete);
            }
        }
        match records.finish() {
            [] => {}
            rest if split_time(rest).0.is_none() => {
                return Ok(End::Complaint(one_line(&String::from_utf8_lossy(rest))));
            }
            // A running program may yet finish its line.
            rest if self.is_final(shared) => self.take(shared, intake, rest, Duration::MAX).await?,
            _ => {}
        }
        Ok(End::Complete)
    }

    async fn take(
        &mut self,
        shared: &Shared,
        intake: &mut Intake,
        record: &[u8],
        waited: Duration,
    ) -> Result<(), End> {
        let time = split_time(record).0.or(intake.time).unwrap_or(Time::UNIX_EPOCH);
        if intake.must_overlap {
            let cursor = &self.run.cursor;
            intake.must_overlap = cursor.is_replaying();
            intake.fell_short = cursor.is_replaying() && !cursor.overlaps(time);
            if intake.fell_short {
                return Err(End::Stopped);
            }
        }
        if intake.time.is_none() {
            // Boxed, so that what is done once adds nothing to the cost of each line.
            Box::pin(self.confirm_run(shared, time, record)).await?;
        }
        intake.time = Some(time);
        if !intake.after_leap.is_empty() && intake.after_leap == record && self.has_passed(time) {
            self.run.cursor.resume();
        }
        let notice = match self.run.cursor.take(time, record) {
            Verdict::Repeat => return Ok(()),
            _ if intake.is_muted => return Ok(()),
            Verdict::NewAfterGap if self.is_sample => {
                Some("Possible gap: this log is sampled, and only its last lines are read.".into())
            }
            Verdict::NewAfterGap if intake.is_bounded => {
                Some("Possible gap: this log grows or rotates faster than it can be read.".into())
            }
            Verdict::NewAfterGap => {
                Some("Possible gap: the log was rotated while klaxon could not read it.".into())
            }
            Verdict::New if self.follow.is_none() => None,
            Verdict::New => intake.flood.leap(time, record.len(), waited).map(|leap| {
                intake.after_leap = record.to_vec();
                let seconds = leap.as_secs();
                format!(
                    "Possible gap of {seconds}s: this log grows faster than the kubelet serves it."
                )
            }),
        };
        if let Some(text) = notice {
            self.flush(shared, intake).await;
            shared.sink.send(self.run.notice(Some(time), text)).await;
        }
        intake.block.extend_from_slice(record);
        intake.block.push(b'\n');
        intake.block_lines += 1;
        if intake.block.len() >= LogBlock::TARGET_BYTES {
            self.flush(shared, intake).await;
        }
        Ok(())
    }

    fn has_passed(&self, time: Time) -> bool {
        self.run.cursor.last_time().is_some_and(|last| last > time)
    }

    async fn flush(&mut self, shared: &Shared, intake: &mut Intake) {
        if intake.block.is_empty() {
            return;
        }
        let (stream, first_number) = (self.run.stream.clone(), self.run.lines + 1);
        self.run.lines += std::mem::take(&mut intake.block_lines);
        let bytes = std::mem::take(&mut intake.block).into();
        let block = LogBlock::new(stream, bytes, Arc::new(Timestamped), first_number);
        match &mut intake.held {
            Some(held) => held.push(block),
            None => _ = shared.sink.send(Observation::Log(block)).await,
        }
        if let Some(held) = intake.held.take_if(|held| held.is_full()) {
            held.send(shared).await;
        }
    }

    /// A request can't name a run, and the container may have restarted since the pod was last seen.
    async fn confirm_run(&mut self, shared: &Shared, time: Time, record: &[u8]) -> Result<(), End> {
        if self.run.cursor.overlaps(time) {
            return Ok(());
        }
        // The status has whole seconds.
        let after = |finished: Time| time.duration_since(finished) >= SignedDuration::from_secs(1);
        let is_too_late = self.run.lines == 0 && self.instance.finished.is_some_and(after);
        if (is_too_late && self.is_sceptical) || !self.is_still_served(shared).await? {
            return Err(End::OtherRun);
        }
        if let Some(neighbour) = self.neighbour.take().filter(|other| other.began_with(record)) {
            if self.previous {
                return Err(End::OtherRun);
            }
            // The kubelet was ahead of the API, and these lines were taken for the run before.
            self.run.cursor = neighbour;
            self.run.cursor.resume();
            let text = "Possible gap: this run's first lines stand in place of the previous run's.";
            shared.sink.send(self.run.notice(Some(time), text.into())).await;
        }
        Ok(())
    }

    async fn is_still_served(&self, shared: &Shared) -> Result<bool, End> {
        let is_old = |started: Time| Time::now().duration_since(started).as_secs() > 60;
        let is_steady = self.instance.is_running && self.instance.started.is_some_and(is_old);
        if is_steady && self.run.progress == Progress::Unread && shared.connection.epoch() == 0 {
            return Ok(true);
        }
        // A list, because that is the one thing that the user is known to be allowed.
        let call =
            Call::get(Resource::built_in(Kind::Pod).collection_path(Some(&self.pod.namespace)))
                .with("fieldSelector", format!("metadata.name={}", self.pod.name));
        let bytes = shared.connection.fetch(call).await.map_err(End::Failed)?;
        let garbled = |error| End::Failed(Error::garbled(error));
        let page: Page<&serde_json::value::RawValue> =
            serde_json::from_slice(&bytes).map_err(garbled)?;
        // If the pod has gone since, what the kubelet is sending is all that is left of it.
        let Some(item) = page.items.unwrap_or_default().pop() else { return Ok(true) };
        let pod = Object::from_slice(Kind::Pod, item.get().as_bytes()).map_err(garbled)?;
        let served = pod.pod().and_then(|pod| Served::of(pod.status.container(&self.container)?));
        let instance = served.as_ref().and_then(|served| served.instance(self.previous));
        Ok(pod.meta.uid == self.pod_uid && instance.is_some_and(|instance| self.run.is(instance)))
    }
}
