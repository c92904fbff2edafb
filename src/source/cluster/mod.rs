//! A live cluster, through its API server. This is the only user of kube.

mod api;
mod call;
mod catch_up;
mod config;
mod configuration;
mod connection;
mod credentials;
mod custom;
mod discovery;
mod exec;
mod failure;
mod kubeconfig;
mod link;
mod logs;
mod metadata;
mod node;
mod options;
mod pacing;
mod proxy;
mod requests;
mod resource;
mod selection;
mod sink;
mod tls;
mod transport;
mod watch;
mod watcher;

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

pub use config::{contexts, is_configured};
pub use credentials::{finish_refreshing, login};
pub use exec::shell;
pub use options::*;
use tokio::{sync::mpsc, task::JoinSet};

use self::{
    catch_up::CatchUp,
    config::Target,
    connection::{Connection, Phase},
    metadata::Wanted,
    resource::Resource,
    selection::Selection,
    sink::Sink,
};
use super::{Feed, Source, SourceKind};
use crate::model::{Kind, Problem, SkipCause, Status};

/// Beside pods: what the panes show, and what the checks across objects compare.
const ALSO_WATCHED: &[Kind] = &[
    Kind::Event,
    Kind::Node,
    Kind::ReplicaSet,
    Kind::Deployment,
    Kind::StatefulSet,
    Kind::DaemonSet,
    Kind::ControllerRevision,
    Kind::Job,
    Kind::CronJob,
    Kind::Service,
    Kind::EndpointSlice,
    Kind::Ingress,
    Kind::IngressClass,
    Kind::PersistentVolumeClaim,
    Kind::PersistentVolume,
    Kind::StorageClass,
    Kind::ResourceQuota,
    Kind::HorizontalPodAutoscaler,
    Kind::PodDisruptionBudget,
    Kind::ValidatingWebhookConfiguration,
    Kind::MutatingWebhookConfiguration,
    Kind::APIService,
    Kind::NetworkPolicy,
    Kind::Namespace,
    Kind::Lease,
];

const USUAL_PATIENCE: Duration = Duration::from_secs(20);
const FIRST_READS: &str = "pods, events and logs";

/// What the source's tasks have in common.
struct Shared {
    options: Options,
    connection: Arc<Connection>,
    sink: Arc<Sink>,
    catch_up: CatchUp,
    /// Present when a label selector narrows the pods.
    selection: Option<Selection>,
    logs: mpsc::UnboundedSender<logs::Input>,
    custom: custom::Budget,
    used: configuration::Used,
    /// The user may list pods in the context's namespace only.
    is_narrowed: AtomicBool,
}

impl Shared {
    fn tell_logs(&self, input: logs::Input) {
        // The reader of logs ends only together with every other task.
        let _ = self.logs.send(input);
    }
}

/// Returns at once, and connects behind the caller's back. It must be called inside the runtime.
pub fn open(options: Options) -> Result<Source, Problem> {
    let target = Target::load(&options)?;
    let (mut source, feed) = Source::channel(SourceKind::Cluster, &target.context);
    let connection = Arc::new(Connection::new(target, options.overrides.request_timeout));
    source.info.namespace.clone_from(&options.namespace);
    source.api = Some(Arc::new(api::ClusterApi::new(connection.clone(), &options)));
    tokio::spawn(run(options, connection, feed));
    Ok(source)
}

async fn run(options: Options, connection: Arc<Connection>, feed: Feed) {
    let sink = Arc::new(Sink::new(feed.observations));
    let (logs, log_inputs) = mpsc::unbounded_channel();
    let others = if matches!(options.logs, LogScope::Matching { .. }) { &[] } else { ALSO_WATCHED };
    let shared = Arc::new(Shared {
        selection: options.selector.is_some().then(Selection::default),
        options,
        connection: connection.clone(),
        sink: sink.clone(),
        catch_up: CatchUp::default(),
        logs,
        custom: custom::Budget::default(),
        used: configuration::Used::default(),
        is_narrowed: AtomicBool::new(false),
    });
    sink.status(Status::Namespace(shared.options.namespace.clone())).await;

    // Dropping the set ends every task.
    let mut tasks = JoinSet::new();
    tasks.spawn(link::Keeper::new(connection, sink.clone(), shared.options.clone()).run());
    for &kind in [Kind::Pod].iter().chain(others) {
        tasks.spawn(watch::Watch::new(&shared, Resource::built_in(kind)).run());
    }
    if shared.options.only_changes {
        tasks.spawn(custom::Reader::new(&shared).run());
        let reading = shared.catch_up.expect("ConfigMaps, Secrets and roles");
        tasks.spawn(configuration::read_once(shared.clone(), reading));
    } else if !others.is_empty() {
        tasks.spawn(custom::Reader::new(&shared).run());
        let releases = [Kind::Secret, Kind::ConfigMap].map(Wanted::HelmReleases);
        for wanted in releases.into_iter().chain([Wanted::Leftovers(others)]) {
            tasks.spawn(metadata::Poll::new(&shared, wanted).run());
        }
        if !shared.options.once {
            tasks.spawn(configuration::keep_copies(shared.clone()));
        }
    }
    if !shared.options.only_changes {
        tasks.spawn(logs::Reader::new(&shared).run(log_inputs));
    }
    tasks.spawn(requests::serve(shared.clone(), feed.requests));
    tasks.spawn(announce_catching_up(shared));
    sink.closed().await;
}

async fn announce_catching_up(shared: Arc<Shared>) {
    let Shared { connection, catch_up, sink, options, .. } = &*shared;
    let patience = options.patience.unwrap_or(USUAL_PATIENCE);
    let overdue = async {
        connection.until_up().await;
        match options.logs {
            LogScope::Triage => tokio::time::sleep(patience).await,
            // Whoever asked for all of the logs would rather wait for them.
            _ => std::future::pending().await,
        }
    };
    tokio::select! {
        () = catch_up.until_all_done() => {}
        () = connection.until(|state| state.phase == Phase::Down) => {
            // The connection comes back before these are in.
            sink.skipped(FIRST_READS, SkipCause::Failed, "the connection failed first").await;
        }
        () = overdue => {
            let mut reason = format!("not read in full within {patience:.0?}");
            if connection.was_throttled() {
                reason += ": the server asked klaxon to wait (429 Too Many Requests)";
            }
            for source in catch_up.outstanding() {
                sink.skipped(source, SkipCause::Unfinished, &reason).await;
            }
        }
    }
    sink.status(Status::CaughtUp).await;
    catch_up.until_all_done().await;
    sink.recovered(FIRST_READS).await;
}
