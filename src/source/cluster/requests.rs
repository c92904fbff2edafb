//! Serves what the engine asks for.

use std::sync::Arc;

use tokio::{
    sync::{Semaphore, mpsc},
    task::JoinSet,
};

use super::{Shared, api::ClusterApi, connection::Phase, logs::Input, node};
use crate::{
    model::*,
    source::{Api, ApiError},
};

/// Each has a connection of its own.
const AT_ONCE: usize = 12;

pub async fn serve(shared: Arc<Shared>, mut requests: mpsc::UnboundedReceiver<Request>) {
    let (mut tasks, turns) = (JoinSet::new(), Arc::new(Semaphore::new(AT_ONCE)));
    let node_logs = Arc::new(node::Logs::default());
    while let Some(request) = requests.recv().await {
        while tasks.try_join_next().is_some() {}
        match &request {
            _ if shared.options.only_changes => {
                shared.sink.send(Observation::Answered(request)).await
            }
            Request::Logs(pod) => shared.tell_logs(Input::Wanted(pod.clone())),
            Request::Focus(pods) => {
                shared.tell_logs(Input::Focus(pods.clone()));
                shared.sink.send(Observation::Answered(request)).await;
            }
            _ => {
                let (shared, turns, node_logs) = (shared.clone(), turns.clone(), node_logs.clone());
                tasks.spawn(async move {
                    let _turn = turns.acquire().await;
                    shared.connection.until(|state| state.phase != Phase::Connecting).await;
                    if shared.connection.is_up() {
                        answer(&shared, &node_logs, &request).await;
                    }
                    shared.sink.send(Observation::Answered(request)).await;
                });
            }
        }
    }
    tasks.join_all().await;
}

async fn answer(shared: &Shared, node_logs: &node::Logs, request: &Request) {
    let api = ClusterApi::new(shared.connection.clone(), &shared.options);
    // Most users may not read these, and they only add to a finding that was made without them.
    let optional = |reason| (SkipCause::Optional, reason);
    let (source, found) = match request {
        Request::Object(id) => (id.to_string(), object(&api, id).await),
        Request::Access(access) => ("access reviews".into(), review(&api, access).await),
        Request::NodeFacts { node } => {
            for version in node::versions(&shared.connection, node).await {
                shared.sink.send(version).await;
            }
            (
                format!("node/{node}/configz"),
                node::settings(&shared.connection, node).await.map_err(optional),
            )
        }
        Request::NodeLog { node, unit } => {
            let source = UnreadLogs::Unit { node: node.clone(), unit: unit.clone() };
            (
                source.to_string(),
                node_logs.read(&shared.connection, node, unit).await.map_err(optional),
            )
        }
        Request::Focus(_) | Request::Logs(_) => return,
    };
    match found {
        Ok(observations) => {
            shared.sink.recovered(&source).await;
            for observation in observations {
                shared.sink.send(observation).await;
            }
        }
        Err((cause, reason)) => shared.sink.skipped(source, cause, reason).await,
    }
}

type Found = Result<Vec<Observation>, (SkipCause, String)>;

fn failure(error: ApiError) -> (SkipCause, String) {
    let is_denied = matches!(error, ApiError::Denied(_));
    (if is_denied { SkipCause::Optional } else { SkipCause::Failed }, error.to_string())
}

async fn object(api: &ClusterApi, id: &ObjectRef) -> Found {
    let json = api.get(id).await.map_err(failure)?;
    let at = Some(Time::now());
    Ok(vec![match json.map(|json| Object::from_json(id.kind, &json)) {
        Some(Ok(object)) => Observation::Object { object: Arc::new(object), at },
        Some(Err(error)) => {
            return Err((SkipCause::Damaged, format!("it could not be decoded: {error}")));
        }
        None => Observation::Gone { id: id.clone(), at },
    }])
}

async fn review(api: &ClusterApi, access: &Access) -> Found {
    let allowed = api.may(access).await.map_err(failure)?;
    Ok(vec![Observation::Access { access: access.clone(), allowed, at: Time::now() }])
}
