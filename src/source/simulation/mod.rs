//! A small cluster in memory, driven by an incident file. It reports objects, events and logs as
//! a real one does, and reacts to changes, so the diagnosis and the fixes are the real ones.

mod commands;
mod condition;
mod controllers;
mod incident;
mod kubelet;
mod nodes;
mod process;
mod scheduler;
mod server;
mod store;
mod world;

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

pub use incident::Incident;
use server::Server;
use world::World;

use super::{Feed, Source, SourceKind};
use crate::model::*;

const TICK: Duration = Duration::from_millis(200);

/// The incident is already under way when this returns. It must be called within a tokio runtime.
pub fn open(incident: Arc<Incident>) -> Source {
    let (mut source, feed) = Source::channel(SourceKind::Simulation, &incident.cluster);
    let server = Arc::new(Server { world: Mutex::new(World::under_way(incident, Time::now())) });
    source.api = Some(server.clone());
    tokio::spawn(report(server, feed));
    source
}

async fn report(server: Arc<Server>, mut feed: Feed) -> Option<()> {
    let mut news = vec![Observation::Status(Status::Link(Link::Up))];
    news.extend(server.world().news());
    let kinds = Kind::BUILT_IN.iter().filter(|kind| **kind != Kind::Endpoints);
    news.extend(kinds.map(|&kind| Observation::Listed(Listing { kind, namespace: None })));
    news.push(Observation::Status(Status::CaughtUp));
    let mut ticks = tokio::time::interval(TICK);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        for observation in news {
            feed.observations.send(observation).await.ok()?;
        }
        news = tokio::select! {
            request = feed.requests.recv() => serve(&server.world(), request?),
            _ = ticks.tick() => {
                let mut world = server.world();
                world.advance_to(Time::now());
                world.news()
            }
        };
    }
}

/// Every object, log and fact is reported unasked.
fn serve(world: &World, request: Request) -> Vec<Observation> {
    let answer = match &request {
        Request::Object(id) => Some(world.store.observation(id, world.now)),
        Request::Access(access) => {
            let (allowed, at) = (world.allows(access), Time::now());
            Some(Observation::Access { access: access.clone(), allowed, at })
        }
        _ => None,
    };
    answer.into_iter().chain([Observation::Answered(request)]).collect()
}
