//! Reads the lines around a place in the logs. All of this runs away from the keyboard.

use std::{io, sync::Arc};

use super::{
    Highlight, LogScope, Row,
    walk::{Direction, Step, Tracks},
};
use crate::{
    engine::{Session, View},
    model::{Line, Place, Severity, Stream},
    signature::{Match, Speaker},
    timeline::StreamSummary,
    ui::pattern::Pattern,
};

/// The lines read on either side of the selected one.
const REACH: usize = 200;
const SCROLLBAR_STEPS: usize = 256;

#[derive(Default)]
pub struct Window {
    pub rows: Vec<Arc<Row>>,
    pub has_earlier: bool,
    pub has_later: bool,
    pub tracks: Vec<StreamSummary>,
    /// All the lines of the scope, those given up included.
    pub total: u64,
    /// The worst match in each stretch of the scrollbar.
    pub marks: Vec<Option<Severity>>,
    /// Where each log lies along the scrollbar: its start and its length, from 0 to 1.
    stretches: Vec<(f64, f64)>,
}

#[derive(Clone)]
pub enum Anchor {
    Start,
    End,
    At(Place),
    /// The next hit from a line, or else from the near end: of the search, or else of a signature.
    Hit {
        from: Option<Place>,
        direction: Direction,
        /// While a search is typed, that line may itself be the hit.
        is_typed: bool,
    },
    /// The same window with what has arrived since. Unless it is to `stay` at a line, it follows.
    Grown {
        old: Arc<Window>,
        stay: Option<Place>,
    },
}

pub enum Found {
    Lines { window: Window, selected: usize, has_wrapped: bool },
    NoHit,
    NoChange,
}

pub struct Query {
    pub session: Session,
    pub view: Arc<View>,
    pub scope: LogScope,
    pub filter: Option<Pattern>,
    pub search: Option<Pattern>,
    pub favoured: Option<Arc<str>>,
}

type Spot = (usize, u64);

fn spot_of(tracks: &[StreamSummary], place: &Place) -> Option<Spot> {
    Some((tracks.iter().position(|track| track.stream == place.stream)?, place.position))
}

impl Window {
    /// How far along the scrollbar a line is, from 0 to 1.
    pub fn fraction(&self, place: &Place) -> f64 {
        spot_of(&self.tracks, place).map_or(0.0, |spot| self.fraction_at(spot))
    }

    fn fraction_at(&self, (track, position): Spot) -> f64 {
        let ((start, length), held) = (self.stretches[track], &self.tracks[track].positions);
        start
            + length * position.saturating_sub(held.start) as f64
                / (held.end - held.start).max(1) as f64
    }
}

/// Logs whose times overlap share a stretch of the scrollbar; others follow one another.
fn stretches(tracks: &[StreamSummary]) -> Vec<(f64, f64)> {
    let mut order: Vec<usize> = (0..tracks.len()).collect();
    order.sort_by_key(|&index| tracks[index].first_time);
    let length = |&index: &usize| tracks[index].positions.clone().count() as f64;
    let total = order.iter().map(length).sum::<f64>().max(1.0);
    let (mut stretches, mut start, mut reached) = (vec![(0.0, 0.0); tracks.len()], 0.0, None);
    let overlap = |&a: &usize, &b: &usize| {
        reached = tracks[a].last_time.max(reached);
        tracks[b].first_time < reached
    };
    for group in order.chunk_by(overlap) {
        let share = group.iter().map(length).sum::<f64>() / total;
        group.iter().for_each(|&index| stretches[index] = (start, share));
        start += share;
    }
    stretches
}

impl Query {
    pub fn find(&self, anchor: Anchor, is_wanted: &dyn Fn() -> bool) -> io::Result<Found> {
        let logs = self.session.logs();
        let mut all = self.scope.streams(logs, &self.view.state);
        if let Some(cursor) = self.view.cursor {
            for track in all.iter_mut().filter(|track| track.last_time > Some(cursor)) {
                track.positions.end = match track.first_time > Some(cursor) {
                    true => track.positions.start,
                    false => logs.position_at(&track.stream, cursor)?.max(track.positions.start),
                };
            }
        }
        let tracks = Tracks { logs, all: &all, is_wanted };
        let at = |place: Option<&Place>| match place.and_then(|place| spot_of(&all, place)) {
            Some((track, position)) => {
                self.around(&tracks, &tracks.cut_at(track, position)?, false)
            }
            None => self.around(&tracks, &tracks.ends(), false),
        };
        match anchor {
            Anchor::Start => self.around(&tracks, &tracks.starts(), false),
            Anchor::End => at(None),
            Anchor::At(place) => at(Some(&place)),
            Anchor::Hit { from, direction, is_typed } => {
                let from = from.and_then(|place| spot_of(&all, &place));
                match self.next_hit(&tracks, from, direction, is_typed)? {
                    Some(((track, position), has_wrapped)) => {
                        self.around(&tracks, &tracks.cut_at(track, position)?, has_wrapped)
                    }
                    None => Ok(Found::NoHit),
                }
            }
            Anchor::Grown { old, stay } => {
                let has_only_grown = |(old, new): (&StreamSummary, &StreamSummary)| {
                    old.stream == new.stream && old.positions.end <= new.positions.end
                };
                match () {
                    _ if old.tracks == all && (stay.is_some() || !old.has_later) => {
                        Ok(Found::NoChange)
                    }
                    _ if old.tracks.len() != all.len()
                        || !old.tracks.iter().zip(&all).all(has_only_grown) =>
                    {
                        at(stay.as_ref())
                    }
                    _ if old.has_later && stay.is_none() => at(None),
                    _ => self.grown(&tracks, &old, stay.is_none()),
                }
            }
        }
    }

    fn around(&self, tracks: &Tracks, cut: &[u64], has_wrapped: bool) -> io::Result<Found> {
        let filter: Vec<_> = self.filter.iter().collect();
        let earlier = tracks.walk(Direction::Back, (cut, &tracks.starts()), &filter, REACH)?;
        let later = tracks.walk(Direction::On, (cut, &tracks.ends()), &filter, REACH)?;
        let (edges, selected) = ((earlier.len() == REACH, later.len() == REACH), earlier.len());
        let rows = self.rows(tracks, earlier.into_iter().rev().chain(later));
        let selected = selected.min(rows.len().saturating_sub(1));
        Ok(Found::Lines { window: window(tracks, rows, edges), selected, has_wrapped })
    }

    /// Reads only the new lines, so that a filter doesn't go through the whole log for each.
    fn grown(&self, tracks: &Tracks, old: &Window, follows: bool) -> io::Result<Found> {
        let (mut rows, mut edges) = (old.rows.clone(), (old.has_earlier, old.has_later));
        if !old.has_later {
            let seen = old
                .tracks
                .iter()
                .zip(tracks.all)
                .map(|(old, new)| old.positions.end.max(new.positions.start));
            let filter: Vec<_> = self.filter.iter().collect();
            let new = tracks.walk(
                Direction::Back,
                (&tracks.ends(), &seen.collect::<Vec<_>>()),
                &filter,
                REACH,
            )?;
            if !follows && (new.len() == REACH || rows.len() > 3 * REACH) {
                edges.1 = !new.is_empty();
            } else {
                if new.len() == REACH {
                    (rows, edges.0) = (Vec::new(), true);
                }
                for row in self.rows(tracks, new.into_iter().rev()) {
                    // One log's lines may arrive later than another's that were written after them.
                    let is_before = |it: &Arc<Row>| {
                        it.order <= row.order || it.place.stream == row.place.stream
                    };
                    rows.insert(rows.iter().rposition(is_before).map_or(0, |index| index + 1), row);
                }
            }
        }
        if follows && rows.len() > REACH {
            rows.drain(..rows.len() - REACH);
            edges.0 = true;
        }
        let selected = rows.len().saturating_sub(1);
        Ok(Found::Lines { window: window(tracks, rows, edges), selected, has_wrapped: false })
    }

    fn rows(&self, tracks: &Tracks, steps: impl Iterator<Item = Step>) -> Vec<Arc<Row>> {
        let row = |step: Step| {
            let stream: &Arc<Stream> = &tracks.all[step.track].stream;
            let pod = stream.pod().and_then(|id| self.view.state.last_known(id)?.pod());
            let speaker = Speaker::of_stream(stream, pod).for_line(&step.line);
            let place = Place { stream: stream.clone(), position: step.position };
            let (catalogue, favoured) = (self.session.catalogue(), self.favoured.as_deref());
            let is_cut = step.line.omitted_bytes > 0;
            let line = is_cut.then(|| self.part_to_show(&place, &speaker)).flatten();
            let line = line.unwrap_or(step.line);
            let hit = self.hit_in(&line.text);
            Arc::new(Row::new(place, step.order, line, hit, &speaker, catalogue, favoured))
        };
        steps.map(row).collect()
    }

    /// Where the search, or else the filter, first matches.
    fn hit_in(&self, text: &str) -> Option<usize> {
        self.search.iter().chain(&self.filter).find_map(|pattern| pattern.first_hit(text))
    }

    /// Of a very long line, the part with what the user is looking for, or else with a signature's match.
    fn part_to_show(&self, place: &Place, speaker: &Speaker) -> Option<Line> {
        let (start, block) = self.session.logs().block_at(&place.stream, place.position).ok()??;
        let index = (place.position - start) as u32;
        let record = block.records().nth(index as usize)?;
        let (offset, text) = block.text_in(record);
        if let Some(at) = self.hit_in(&text) {
            return Some(block.decode_around(record, index, offset + at..offset + at));
        }
        let parts = self.session.catalogue().match_block(&block, speaker).into_iter().rev();
        let worth = |it: &Match| Highlight::worth(it, self.favoured.as_deref());
        let parts = parts.filter(|part| part.index == index);
        Some(parts.max_by_key(|part| part.matches.iter().map(worth).max())?.line)
    }

    /// Also says whether it went on from the other end.
    fn next_hit(
        &self,
        tracks: &Tracks,
        from: Option<Spot>,
        direction: Direction,
        is_typed: bool,
    ) -> io::Result<Option<(Spot, bool)>> {
        let (starts, ends, is_on) = (tracks.starts(), tracks.ends(), direction == Direction::On);
        let (near, far) = if is_on { (&starts, &ends) } else { (&ends, &starts) };
        let mut cut = near.clone();
        if let Some((track, position)) = from {
            cut = tracks.cut_at(track, position)?;
            cut[track] = ends[track].min(cut[track] + u64::from(is_on != is_typed));
        }
        Ok(match self.first_hit(tracks, direction, (&cut, far))? {
            Some(spot) => Some((spot, false)),
            None => self.first_hit(tracks, direction, (near, &cut))?.map(|spot| (spot, !is_typed)),
        })
    }

    fn first_hit(
        &self,
        tracks: &Tracks,
        direction: Direction,
        (from, to): (&[u64], &[u64]),
    ) -> io::Result<Option<Spot>> {
        if let Some(search) = &self.search {
            let patterns: Vec<_> = self.filter.iter().chain([search]).collect();
            let steps = tracks.walk(direction, (from, to), &patterns, 1)?;
            return Ok(steps.first().map(|step| (step.track, step.position)));
        }
        // Where matches are dense the store marks only some, so the nearest lines are tried first.
        let near =
            tracks.walk(direction, (from, to), &self.filter.iter().collect::<Vec<_>>(), REACH)?;
        let is_all = near.len() < REACH;
        match self.rows(tracks, near.into_iter()).iter().find(|row| row.highlight.is_some()) {
            Some(row) => Ok(spot_of(tracks.all, &row.place)),
            None if is_all => Ok(None),
            None => self.first_mark(tracks, direction, (from, to)),
        }
    }

    fn first_mark(
        &self,
        tracks: &Tracks,
        direction: Direction,
        (from, to): (&[u64], &[u64]),
    ) -> io::Result<Option<Spot>> {
        let mut candidates = Vec::new();
        for (index, track) in tracks.all.iter().enumerate() {
            let span = from[index].min(to[index])..from[index].max(to[index]);
            let mut marks = tracks.logs.marks(&track.stream);
            if direction == Direction::Back {
                marks.reverse();
            }
            let is_shown = |&position: &u64| {
                self.filter.as_ref().is_none_or(|filter| {
                    let lines =
                        tracks.logs.read(&track.stream, position..position + 1).unwrap_or_default();
                    lines.iter().any(|line| filter.matches(&line.text))
                })
            };
            let positions = marks.iter().map(|mark| mark.position).filter(|it| span.contains(it));
            if let Some(position) = positions.take_while(|_| (tracks.is_wanted)()).find(is_shown) {
                candidates.push((tracks.time_at(index, position)?, (index, position)));
            }
        }
        let nearest = if direction == Direction::On {
            candidates.iter().min()
        } else {
            candidates.iter().max()
        };
        Ok(nearest.map(|&(_, spot)| spot))
    }
}

fn window(tracks: &Tracks, rows: Vec<Arc<Row>>, (has_earlier, has_later): (bool, bool)) -> Window {
    let mut window = Window {
        rows,
        has_earlier,
        has_later,
        tracks: tracks.all.to_vec(),
        total: tracks.ends().iter().sum(),
        marks: vec![None; SCROLLBAR_STEPS],
        stretches: stretches(tracks.all),
    };
    for (index, track) in tracks.all.iter().enumerate() {
        for mark in tracks
            .logs
            .marks(&track.stream)
            .iter()
            .filter(|it| track.positions.contains(&it.position))
        {
            let step =
                (window.fraction_at((index, mark.position)) * SCROLLBAR_STEPS as f64) as usize;
            let worst = &mut window.marks[step.min(SCROLLBAR_STEPS - 1)];
            *worst = Some(mark.severity).max(*worst);
        }
    }
    window
}
