//! Parses small files of objects on every core, a batch at a time. They are still reported in order.
//!
//! The result is that of reading them one by one. A file's objects depend on no other file, and all
//! that parsing them shares is the bundle's latest time, which is the same in any order. A file that
//! turns out to hold anything else is left for its turn.

use std::ops::ControlFlow;

use rayon::prelude::*;

use super::{
    job::Job,
    layout::Role,
    packing::{Form, peel},
    sink::Sink,
};
use crate::{model::Observation, parse};

/// A batch's objects wait in memory until all are parsed. A larger file is read as a stream.
const BATCH_BYTES: u64 = 4 << 20;
/// So that tiny files don't hold up the first screen either.
const BATCH_FILES: usize = 256;

/// Each job, with what its file holds if that is nothing but objects.
pub fn objects(
    jobs: Vec<Job>,
    sink: &Sink,
) -> impl Iterator<Item = (Job, Option<Vec<Observation>>)> {
    let mut jobs = jobs.into_iter().peekable();
    let batches = std::iter::from_fn(move || {
        let mut batch = vec![jobs.next()?];
        let mut bytes = batch[0].label.size;
        while batch.len() < BATCH_FILES
            && let Some(job) = jobs.next_if(|job| bytes + job.label.size <= BATCH_BYTES)
        {
            bytes += job.label.size;
            batch.push(job);
        }
        Some(batch)
    });
    batches.flat_map(move |batch| {
        let parsed: Vec<_> = match batch.len() {
            1 => vec![None],
            _ => batch.par_iter().with_max_len(1).map(|job| parse(job, sink)).collect(),
        };
        batch.into_iter().zip(parsed)
    })
}

fn parse(job: &Job, sink: &Sink) -> Option<Vec<Observation>> {
    let ([part], Role::Objects(_) | Role::ObjectsOf(_)) = (&job.parts[..], &job.role) else {
        return None;
    };
    // A followed file is handed to a reader of its own.
    (!sink.options.follow).then_some(())?;
    let peeled = peel(part.content.open(&sink.meter).ok()?, &sink.meter, 0).ok()?;
    (peeled.form == Form::Plain && peeled.layers == 0).then_some(())?;
    let mut found = Some(Vec::new());
    let mut keep = |observation| match (&mut found, &observation) {
        (
            Some(found),
            Observation::Object { .. } | Observation::Event(_) | Observation::Listed(_),
        ) => {
            found.push(observation);
            ControlFlow::Continue(())
        }
        _ => {
            found = None;
            ControlFlow::Break(())
        }
    };
    parse::read(job.input(sink), peeled.reader, &mut keep).ok()?;
    found.filter(|found| !found.is_empty())
}

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    use super::{
        super::{
            Options,
            folder::label_of,
            member::{Content, Member},
            plan::Known,
            site::Site,
        },
        *,
    };

    fn job(path: &Path) -> Job {
        let label = label_of(path, fs::metadata(path).ok().as_ref(), 0);
        let parts = vec![Member { label: label.clone(), content: Content::File(path.into()) }];
        Job { label, role: Role::Objects(None), site: Site::default(), parts }
    }

    #[test]
    fn a_file_that_is_parsed_ahead_gives_what_it_would_in_its_turn() {
        let (folder, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
        let documents = [
            "---\napiVersion: v1\nkind: Pod\nmetadata:\n  name: pod-§\n",
            "---\napiVersion: a.test/v1\nkind: Till\nmetadata: {name: till-§}\n",
            "---\napiVersion: v1\nitems:\n- metadata:\n    name: map-§\nkind: ConfigMapList\n",
            "---\napiVersion: v1\nitems:\n- metadata:\n    name: map-§\n- a: b: c\nkind: List\n",
            "the till § is shut\n",
        ];
        let write = |file: usize| {
            let text: String = (0..rng.usize(..4))
                .map(|part| documents[rng.usize(..5)].replace('§', &format!("{file}-{part}")))
                .collect();
            let path = folder.path().join(format!("{file}.yaml"));
            fs::write(&path, text).unwrap();
            job(&path)
        };
        let jobs: Vec<_> = (0..BATCH_FILES + 20).map(write).collect();
        let (sender, mut receiver) = tokio::sync::mpsc::channel(64);
        let (sink, mut parsed_ahead) = (Sink::new(sender, Options::default()), 0);
        let all: Vec<_> = objects(jobs.clone(), &sink).collect();
        assert!(
            all.iter().map(|(job, _)| &job.label.name).eq(jobs.iter().map(|it| &it.label.name))
        );
        for (job, ahead) in all {
            let Some(ahead) = ahead else { continue };
            let reader = job.parts[0].content.open(&sink.meter).unwrap();
            assert!(job.parse(&sink, reader, None, &mut Known::default()).is_continue());
            let in_turn: Vec<_> = std::iter::from_fn(|| receiver.try_recv().ok()).collect();
            assert_eq!(format!("{ahead:?}"), format!("{in_turn:?}"));
            parsed_ahead += 1;
        }
        assert!((40..150).contains(&parsed_ahead), "{parsed_ahead}");
    }
}
