//! Gathers the members of one folder or archive, and reads them once their order is clear.

use std::{
    cell::RefCell,
    collections::HashSet,
    io::{self, Read},
    mem,
    rc::Rc,
};

use super::{
    Flow, dates,
    follow::Followers,
    job::Job,
    layout::{Role, role_of},
    limits::MAX_MEMBERS,
    member::{Content, Label, Member, Reader, Scratch, Span, normalized},
    packing::{Form, peel},
    plan::{Group, Known, Planner},
    read_ahead, recording,
    rotation::Rotation,
    shape::{self, HEAD_BYTES, Shape},
    sink::Sink,
    site::Sites,
    syslog::is_syslog,
    tar, zip,
};
use crate::model::{Origin, SkipCause, Time};

/// An archive that can only be read front to back is put in order this much at a time.
pub const BATCH_BYTES: u64 = 32 << 20;
/// In such an archive, this much may wait for the end, where its date or its pod may be.
const MOST_WAITING_BYTES: u64 = 256 << 20;

pub struct Link {
    pub label: Label,
    pub target: String,
    /// Why its target went unread, if that is not among the members.
    pub cause: SkipCause,
}

impl Link {
    /// What such a link leads to is either a member too, or was not put in the archive.
    pub fn in_archive(label: Label, target: String) -> Self {
        Self { label, target, cause: SkipCause::NotCollected }
    }
}

pub struct Shelf {
    pub sink: Sink,
    /// The layers of packing around these members.
    depth: usize,
    pending: Vec<Member>,
    /// Held back to the end, because what they repeat or name may be yet to come.
    last: Vec<Member>,
    links: Vec<Link>,
    /// Every member's path, less any rotation suffix.
    bases: HashSet<String>,
    count: usize,
    sites: Sites,
    known: Known,
    /// Each container's log and its size, across the archives inside one another.
    logs_read: Rc<RefCell<HashSet<(Origin, u64)>>>,
    scratch: Scratch,
    scratch_for_last: Scratch,
    pub followers: Option<Followers>,
}

impl Shelf {
    pub fn new(sink: Sink) -> Shelf {
        Shelf {
            sink,
            depth: 0,
            pending: Vec::new(),
            last: Vec::new(),
            links: Vec::new(),
            bases: HashSet::new(),
            count: 0,
            sites: Sites::default(),
            known: Known::default(),
            logs_read: Rc::default(),
            scratch: Scratch::default(),
            scratch_for_last: Scratch::default(),
            followers: None,
        }
    }

    pub fn is_full(&self) -> bool {
        self.count >= MAX_MEMBERS
    }

    pub fn too_many() -> String {
        format!("it holds over {MAX_MEMBERS} files; only those were read")
    }

    /// `None`, with a word to the user, for a path that leads out of the archive.
    pub fn label_inside(
        &mut self,
        archive: &Label,
        path: &str,
        size: u64,
        modified: Option<Time>,
    ) -> Flow<Option<Label>> {
        let label = archive.inside(path, size, modified);
        if label.is_none() {
            self.count += 1;
            let name = format!("{}/{path}", archive.name);
            self.sink.skip(&name, SkipCause::Unsupported, "its path leads outside the archive")?;
        }
        Flow::Continue(label)
    }

    fn register(&mut self, label: &Label) -> Rotation {
        let rotation = Rotation::of(&label.route);
        self.bases.insert(rotation.base.clone());
        if is_syslog(&rotation.base) {
            self.known.journal.get_or_insert_default();
        }
        self.count += 1;
        rotation
    }

    pub fn add(&mut self, member: Member) {
        self.register(&member.label);
        self.sites.learn(&member);
        self.pending.push(member);
    }

    /// Links are never followed. One that leads to a member loses nothing by that.
    pub fn add_link(&mut self, link: Link) {
        self.count += 1;
        self.links.push(link);
    }

    /// Takes a member whose bytes are there only now.
    pub fn add_passing(&mut self, mut label: Label, reader: &mut dyn Read) -> Flow {
        let rotation = self.register(&label);
        let role = role_of(&rotation.base, &self.bases);
        let mut head = Vec::new();
        if let Err(error) = Read::take(&mut *reader, HEAD_BYTES).read_to_end(&mut head) {
            self.sink.fail(&label.name, &error)?;
        }
        let must_wait = !rotation.may_split_lines()
            && self.scratch_for_last.length.saturating_add(label.size) <= MOST_WAITING_BYTES
            && shape::needs_others(
                &label,
                &role,
                &String::from_utf8_lossy(&head),
                label.size > BATCH_BYTES,
            );
        let reader = &mut head.as_slice().chain(reader);
        let is_last = must_wait
            || is_syslog(&rotation.base)
            || matches!(
                role,
                Role::ContainerCopy(_) | Role::JoinedPod { .. } | Role::JournalExcerpt { .. }
            );
        let stands_alone = !is_last && !rotation.may_split_lines();
        if self.scratch.length > BATCH_BYTES || label.size > BATCH_BYTES {
            self.read_all_but(label.folder())?;
        }
        if stands_alone && label.size > BATCH_BYTES {
            return self.read_passing(label, Box::new(reader));
        }
        let scratch = if is_last { &mut self.scratch_for_last } else { &mut self.scratch };
        let (span, damage) = match scratch.keep(reader) {
            Ok(kept) => kept,
            Err(error) => return self.sink.skip(&label.name, SkipCause::Failed, no_room(&error)),
        };
        if let Some(error) = damage {
            self.sink.fail(&label.name, &error)?;
        }
        label.size = span.length;
        let member = Member { label, content: Content::Span(span) };
        self.sites.learn(&member);
        if is_last { &mut self.last } else { &mut self.pending }.push(member);
        Flow::Continue(())
    }

    /// Reads at once something that can't be put aside: a huge member, or a pipe.
    pub fn read_passing(&mut self, label: Label, reader: Reader) -> Flow {
        let role = role_of(&Rotation::of(&label.route).base, &self.bases);
        if let Role::Unread(reason) = role {
            self.sink.skip_grouped(&label.name, SkipCause::Irrelevant, reason);
            return Flow::Continue(());
        }
        let job = self.planner().job(label, role);
        self.read_unknown(&job, reader, None)
    }

    /// Reads what is gathered, except rotated logs that this folder may have more of.
    fn read_all_but(&mut self, open_folder: &str) -> Flow {
        let (open, ready) =
            mem::take(&mut self.pending).into_iter().partition(|member: &Member| {
                member.label.folder() == open_folder
                    && Rotation::of(&member.label.route).may_split_lines()
            });
        self.pending = open;
        self.scratch = Scratch::default();
        self.read(ready)
    }

    pub fn finish(&mut self) -> Flow {
        let mut members = mem::take(&mut self.pending);
        members.append(&mut self.last);
        self.read(members)?;
        if self.depth == 0 || self.sink.options.follow {
            self.sink.report_grouped()?;
        }
        self.report_links()
    }

    fn report_links(&mut self) -> Flow {
        if self.links.is_empty() {
            return Flow::Continue(());
        }
        // A copy of /var/log keeps links to where its files used to be, so only their ends agree.
        let end_of = |path: &str| path.rsplit('/').take(3).collect::<Vec<_>>().join("/");
        let ends: HashSet<String> = self.bases.iter().map(|base| end_of(base)).collect();
        for Link { label, target, cause } in mem::take(&mut self.links) {
            let beside = normalized(&format!("{}/{target}", label.folder())).unwrap_or_default();
            let paths = [beside, target.clone()];
            if !paths.iter().any(|path| ends.contains(&end_of(&Rotation::of(path).base))) {
                let reason = format!("it is a link to {target}, and links are not followed");
                self.sink.skip(&label.name, cause, reason)?;
            }
        }
        Flow::Continue(())
    }

    fn planner(&mut self) -> Planner<'_> {
        Planner { bases: &self.bases, sites: &self.sites, known: &mut self.known }
    }

    /// Objects go first: they fill the first screen, date the rest, and tell whose some logs are.
    fn read(&mut self, members: Vec<Member>) -> Flow {
        let mut groups = self.planner().group(members);
        self.read_up_to(Shape::Document, &mut groups)?;
        if self.followers.is_none() && self.count > 1 {
            let sink = self.sink.clone();
            dates::learn(&groups, &self.planner(), &sink);
        }
        self.read_up_to(Shape::Table, &mut groups)?;
        let sink = self.sink.clone();
        let jobs = self.planner().without_repeats(groups, &sink.seen());
        jobs.into_iter().try_for_each(|job| self.run(job))
    }

    fn read_up_to(&mut self, shape: Shape, groups: &mut Vec<Group>) -> Flow {
        let count = groups.partition_point(|group| group.shape <= shape);
        let jobs = groups.drain(..count).map(|group| self.planner().job_for(group)).collect();
        let sink = self.sink.clone();
        read_ahead::objects(jobs, &sink).try_for_each(|(job, objects)| match objects {
            Some(objects) => objects.into_iter().try_for_each(|observation| {
                let admitted = sink.seen().admit(observation);
                admitted.map_or(Flow::Continue(()), |observation| {
                    self.known.note(&observation);
                    sink.emit(observation)
                })
            }),
            None => self.run(job),
        })
    }

    fn run(&mut self, job: Job) -> Flow {
        let (name, Some(last)) = (&job.label.name, job.parts.last()) else {
            return Flow::Continue(());
        };
        match &job.role {
            role if !role.is_read() && job.label.is_named => {}
            Role::Unread(_) if job.label.size == 0 => return Flow::Continue(()),
            Role::Unread(reason) => {
                self.sink.skip_grouped(name, SkipCause::Irrelevant, reason);
                return Flow::Continue(());
            }
            Role::CollectorError => return job.report_collector_error(&self.sink),
            Role::Container(origin) if job.label.size > 0 => {
                let is_new = self.logs_read.borrow_mut().insert((origin.clone(), job.label.size));
                if !is_new && self.followers.is_none() {
                    return Flow::Continue(());
                }
            }
            _ => {}
        }
        if let Some(followers) = &mut self.followers
            && followers.take_on(&job, &self.sink)?
        {
            return Flow::Continue(());
        }
        if job.parts.len() > 1 {
            return job.read_parts(&self.sink, None, &mut self.known);
        }
        match last.content.open(&self.sink.meter) {
            Ok(reader) => self.read_unknown(&job, reader, Some(&last.content)),
            Err(error) => self.sink.fail(name, &error),
        }
    }

    /// Reads text or an archive, whichever the bytes turn out to be.
    fn read_unknown(&mut self, job: &Job, reader: Reader, content: Option<&Content>) -> Flow {
        let label = &job.label;
        let mut peeled = match peel(reader, &self.sink.meter, self.depth) {
            Ok(peeled) => peeled,
            Err(error) => return self.sink.fail(&label.name, &error),
        };
        let content = content.filter(|_| peeled.layers == 0);
        let depth = self.depth + peeled.layers + 1;
        let inner =
            || Shelf { depth, logs_read: self.logs_read.clone(), ..Shelf::new(self.sink.clone()) };
        match peeled.form {
            Form::Empty if label.is_named => {
                self.sink.skip(&label.name, SkipCause::Irrelevant, "it is empty")
            }
            Form::Empty => Flow::Continue(()),
            Form::Recording => recording::replay(&label.name, peeled.reader, &self.sink),
            Form::Plain => {
                let stored = content.and_then(Content::stored);
                job.parse(&self.sink, peeled.reader, stored, &mut self.known)
            }
            Form::Tar => {
                let mut inner = inner();
                tar::walk(&mut inner, label, peeled.reader, content.and_then(Content::span))?;
                inner.finish()
            }
            Form::Zip => {
                let Some(span) = self.seekable(label, content, &mut peeled.reader)? else {
                    return Flow::Continue(());
                };
                let mut inner = inner();
                zip::walk(&mut inner, label, &span)?;
                inner.finish()
            }
        }
    }

    fn seekable(
        &self,
        label: &Label,
        content: Option<&Content>,
        reader: &mut dyn Read,
    ) -> Flow<Option<Span>> {
        if let Some(span) = content.and_then(Content::span) {
            return Flow::Continue(Some(span));
        }
        match Scratch::default().keep(reader) {
            Ok((span, None)) => Flow::Continue(Some(span)),
            Ok((span, Some(damage))) => {
                self.sink.fail(&label.name, &damage).map_continue(|()| Some(span))
            }
            Err(error) => self
                .sink
                .skip(&label.name, SkipCause::Failed, no_room(&error))
                .map_continue(|()| None),
        }
    }
}

fn no_room(error: &io::Error) -> String {
    format!("it cannot be put in the temporary folder ({error}); set TMPDIR to one with room")
}
