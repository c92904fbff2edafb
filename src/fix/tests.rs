//! What the lab can't produce on demand: a write whose answer is lost, and exact timings.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use async_trait::async_trait;
use jiff::SignedDuration;
use serde_json::{Value as Json, json};

use super::{
    journal::StepState,
    verdict::{Sight, Verdict},
    *,
};
use crate::{model::*, signature::Catalogue, source::*, timeline::State};

pub(super) fn finding() -> Finding {
    let pod = ObjectRef::pod("shop", "web");
    Finding {
        id: "jammed".into(),
        key: "jammed@pod/shop/web".into(),
        title: "The widget is jammed".into(),
        label: "JAMMED".into(),
        explanation: String::new(),
        settle: None,
        checks: Vec::new(),
        role: Role::Cause,
        severity: Severity::Error,
        confidence: Confidence::Confirmed,
        state: FindingState::Active,
        effect: Effect::Crash,
        scope: Scope::Workload,
        fatal: true,
        noise: false,
        chronic: false,
        witness: Witness::Api,
        trust: Trust::Cluster,
        subject: Subject {
            object: Some(pod.clone()),
            container: None,
            workload: Some(pod.clone()),
            node: None,
        },
        objects: vec![pod],
        impact: Vec::new(),
        chain: Vec::new(),
        count: 1,
        first_seen: None,
        last_seen: Some(Time::UNIX_EPOCH),
        time_to_failure: Some(SignedDuration::from_secs(60)),
        explained_by: Vec::new(),
        reasons: Vec::new(),
        changes: Vec::new(),
        evidence: Vec::new(),
        values: Values::new(),
        fixes: Vec::new(),
    }
}

/// Holds one ConfigMap. It makes each write, and never answers it.
struct Mute {
    object: Mutex<Json>,
    writes: Mutex<usize>,
}

#[async_trait]
impl Api for Mute {
    fn identity(&self) -> ClusterIdentity {
        ClusterIdentity::new("mute", "https://mute.test")
    }

    fn pinned_kubeconfig(&self) -> Option<String> {
        None
    }

    async fn get(&self, id: &ObjectRef) -> Result<Option<Json>, ApiError> {
        Ok((id.kind == Kind::ConfigMap).then(|| self.object.lock().unwrap().clone()))
    }

    async fn list(&self, _: Kind, _: Option<&str>, _: Option<&str>) -> Result<Vec<Json>, ApiError> {
        Ok(Vec::new())
    }

    async fn apply(&self, change: &Change, mode: Mode) -> Result<Json, ApiError> {
        let Change::Patch { patch, .. } = change else { unreachable!() };
        let mut object = self.object.lock().unwrap().clone();
        json_patch::patch(&mut object, patch).unwrap();
        if mode == Mode::DryRun {
            return Ok(object);
        }
        *self.object.lock().unwrap() = object;
        *self.writes.lock().unwrap() += 1;
        Err(ApiError::NoAnswer("connection reset".into()))
    }

    async fn may(&self, _: &Access) -> Result<bool, ApiError> {
        Ok(true)
    }

    async fn read(&self, _: &str) -> Result<Vec<u8>, ApiError> {
        unreachable!()
    }

    async fn exec(
        &self,
        _: &ObjectRef,
        _: &str,
        _: &[String],
        _: &[u8],
        _: Duration,
    ) -> Result<ExecOutput, ApiError> {
        unreachable!()
    }
}

fn proposal(step: &str) -> Proposal {
    let fix = toml::from_str(&format!("name = 'a'\ntitle = 'A'\nrisk = 'safe'\nsteps = [{step}]"));
    Proposal::new(&Offer::new(&finding(), &fix.unwrap(), &State::default()))
}

fn mute_site(kind: SourceKind, state_dir: &std::path::Path) -> (Site, Arc<Mute>) {
    let object =
        json!({ "metadata": { "name": "settings", "uid": "1" }, "data": { "gear": "low" } });
    let api = Arc::new(Mute { object: object.into(), writes: 0.into() });
    (
        Site::new(
            &SourceInfo { kind, name: "mute".into(), namespace: None },
            Some(api.clone()),
            state_dir,
        ),
        api,
    )
}

const SHIFT: &str =
    "{ do = 'patch', target = 'configmap/settings', merge = { data = { gear = 'high' } } }";

#[tokio::test]
async fn an_unanswered_write_is_sent_once_and_can_still_be_undone() {
    let (folder, state, (observer, _)) =
        (tempfile::tempdir().unwrap(), State::default(), Observer::new());
    let (site, api) = mute_site(SourceKind::Cluster, folder.path());
    let plan = preview(&site, &proposal(SHIFT), &state, &observer).await.unwrap();
    let Ok(ran) = run(&site, &plan, &observer).await else { panic!("it did not run") };
    assert!(ran.problem.unwrap().cause.contains("was not sent again"));
    assert_eq!((*api.writes.lock().unwrap(), ran.entry.steps[0].state), (1, StepState::Started));

    let last = Choice::last(&site).await.unwrap();
    let undo = preview_undo(&site, &last, &state, false, &observer).await.unwrap();
    run(&site, &undo, &observer).await.ok().unwrap();
    assert_eq!(api.object.lock().unwrap()["data"]["gear"], "low");
}

#[tokio::test]
async fn nothing_is_written_without_its_record() {
    let (file, (observer, _)) = (tempfile::NamedTempFile::new().unwrap(), Observer::new());
    let (site, api) = mute_site(SourceKind::Cluster, file.path());
    let plan = preview(&site, &proposal(SHIFT), &State::default(), &observer).await.unwrap();
    let Err(NotRun::Stopped(problem)) = run(&site, &plan, &observer).await else {
        panic!("it ran")
    };
    assert!(problem.cause.contains("Cannot write the journal"), "{problem}");
    assert_eq!(*api.writes.lock().unwrap(), 0);
}

#[tokio::test]
async fn a_bundle_runs_nothing_and_a_simulation_runs_no_program_and_keeps_no_journal() {
    let (folder, state, (observer, _)) =
        (tempfile::tempdir().unwrap(), State::default(), Observer::new());
    let (bundle, _) = mute_site(SourceKind::Bundle, folder.path());
    assert!(preview(&bundle, &proposal(SHIFT), &state, &observer).await.is_err());

    let (site, _) = mute_site(SourceKind::Simulation, folder.path());
    let typed = Proposal { typed: Some("true".into()), ..proposal(SHIFT) };
    for program in [proposal("{ do = 'local', argv = ['true'] }"), typed] {
        let refusal = preview(&site, &program, &state, &observer).await.unwrap_err();
        assert!(refusal.cause.contains("simulated"), "{refusal}");
    }
    let plan = preview(&site, &proposal(SHIFT), &state, &observer).await.unwrap();
    run(&site, &plan, &observer).await.ok().unwrap();
    assert_eq!(
        (site.journal.history().entries.len(), folder.path().read_dir().unwrap().count()),
        (1, 0)
    );
}

/// The verdict so many seconds after the fix, on a ready pod that has run since then.
fn verdict(
    verifier: &mut Verifier,
    findings: &[Finding],
    seconds: i64,
    is_connected: bool,
) -> Verdict {
    verdict_with_gaps(verifier, findings, seconds, is_connected, &[])
}

fn verdict_with_gaps(
    verifier: &mut Verifier,
    findings: &[Finding],
    seconds: i64,
    is_connected: bool,
    skipped: &[Skipped],
) -> Verdict {
    let running = json!({ "running": { "startedAt": "1970-01-01T00:00:10Z" } });
    let status = json!({
        "phase": "Running", "conditions": [{ "type": "Ready", "status": "True" }],
        "containerStatuses": [{ "name": "app", "ready": true, "state": running }],
    });
    let pod = json!({ "metadata": { "name": "web", "namespace": "shop" }, "spec": { "containers": [{ "name": "app" }] }, "status": status });
    let mut state = State::default();
    state.apply(&Observation::Object {
        object: Object::from_json(Kind::Pod, &pod).unwrap().into(),
        at: None,
    });
    let (now, elapsed) =
        (Time::from_second(10 + seconds).unwrap(), Duration::from_secs(seconds.unsigned_abs()));
    verifier.judge(Sight { findings, state: &state, now, is_connected, skipped, elapsed })
}

#[test]
fn a_message_has_not_cleared_while_its_log_cannot_be_read() {
    let logged = Finding { witness: Witness::ContainerLog, ..finding() };
    for (namespace, word) in [("shop", "unverified"), ("lab", "recovered")] {
        let logs = UnreadLogs::InNamespace(namespace.into());
        let gaps = [Skipped::new(logs.to_string(), SkipCause::Throttled, "busy")];
        let mut verifier = Verifier::new(&logged, &State::default());
        let verdict = verdict_with_gaps(&mut verifier, &[], 1000, true, &gaps);
        assert!(matches!(&verdict, Verdict::Final(it) if it.word() == word), "{verdict:?}");
    }
}

#[test]
fn a_crash_has_cleared_only_once_the_container_outlives_its_time_to_failure() {
    let mut verifier = Verifier::new(&finding(), &State::default());
    assert!(
        matches!(verdict(&mut verifier, &[], 59, true), Verdict::Pending(what) if what.contains("60 s"))
    );
    assert!(matches!(verdict(&mut verifier, &[], 70, true), Verdict::Final(Outcome::Recovered(_))));
}

#[test]
fn silence_and_a_lost_connection_are_unverified_and_another_cause_is_named() {
    let outcome = |findings: &[Finding], is_connected| match verdict(
        &mut Verifier::new(&finding(), &State::default()),
        findings,
        1000,
        is_connected,
    ) {
        Verdict::Final(outcome) => outcome.word(),
        Verdict::Pending(_) => "pending",
    };
    let recurring = Finding { last_seen: Time::from_second(1000).ok(), ..finding() };
    assert_eq!(outcome(&[finding()], true), "unverified");
    assert_eq!(outcome(&[], false), "unverified");
    assert_eq!(outcome(&[recurring], true), "failed");
    assert_eq!(
        outcome(&[Finding { key: "other".into(), ..finding() }], true),
        "cleared, still blocked"
    );
}

#[test]
fn a_webhook_has_not_recovered_while_its_workloads_are_still_refused() {
    let refusing = |name| {
        let objects = vec![ObjectRef::new(Kind::Deployment, "shop", name)];
        Finding { effect: Effect::Admission, objects, ..finding() }
    };
    for (refused, word) in [("cart", "cleared, still blocked"), ("mail", "recovered")] {
        let mut verifier = Verifier::new(&refusing("cart"), &State::default());
        let other = Finding { key: "other".into(), ..refusing(refused) };
        let verdict = verdict(&mut verifier, &[other], 1000, true);
        assert!(matches!(&verdict, Verdict::Final(it) if it.word() == word), "{verdict:?}");
    }
}

#[test]
fn only_a_pod_that_the_fix_made_can_show_that_it_failed() {
    let deployment = ObjectRef::new(Kind::Deployment, "shop", "web");
    // Each pod's replica set, when it was made, and its restarts.
    let has_failed = |sights: &[&[(&str, i64, u32)]]| {
        let subject = Subject { workload: Some(deployment.clone()), ..finding().subject };
        let mut finding = Finding { subject, last_seen: Some(Time::MAX), ..finding() };
        let mut verifier = Verifier::new(&finding, &State::default());
        sights.iter().any(|pods| {
            let mut state = State::default();
            for &(set, created, restarts) in *pods {
                let pod = json!({
                    "metadata": {
                        "name": format!("{set}-x7k2p"), "namespace": "shop", "uid": set,
                        "creationTimestamp": Time::from_second(created).unwrap(),
                        "labels": { "pod-template-hash": set.strip_prefix("web-") },
                        "ownerReferences": [{ "kind": "ReplicaSet", "name": set, "controller": true }],
                    },
                    "status": { "containerStatuses": [{ "name": "app", "restartCount": restarts }] },
                });
                let object = Object::from_json(Kind::Pod, &pod).unwrap();
                finding.objects.push(object.id.clone());
                state.apply(&Observation::Object { object: object.into(), at: None });
            }
            let (findings, elapsed) = (&[finding.clone()], Duration::from_secs(1));
            let sight = Sight { findings, state: &state, now: Time::MAX, is_connected: true, skipped: &[], elapsed };
            matches!(verifier.judge(sight), Verdict::Final(Outcome::Failed(_)))
        })
    };
    let (old, new) = ("web-6d85c4f97b", "web-7f9b8c6d54");
    assert!(has_failed(&[&[(new, 20, 0)], &[(old, 10, 0), (new, 20, 2)]]));
    assert!(!has_failed(&[&[(old, 10, 2)]]), "it was failing before the fix ended");
    assert!(!has_failed(&[&[(old, 10, 0)], &[(old, 10, 2), (new, 20, 0)]]), "it is being replaced");
}

#[test]
fn every_built_in_fix_names_what_can_be_planned() {
    let (finding, (catalogue, _)) = (finding(), Catalogue::load(None));
    let context = fill::Context::default();
    let fill = fill::Filler::with_gaps(&finding, &finding.values, &context);
    for signature in catalogue.signatures() {
        for step in signature.fixes.iter().flat_map(|fix| &fix.steps) {
            let is_sound = match step {
                Step::Create { manifest } => {
                    manifest["kind"].as_str().and_then(Kind::parse).is_some()
                }
                Step::Patch { target, .. }
                | Step::EditText { target, .. }
                | Step::Delete { target }
                | Step::Restart { target }
                | Step::Rollback { target }
                | Step::Scale { target, .. } => fill.target(target).is_ok(),
                _ => true,
            };
            assert!(is_sound, "{}: {step:?}", signature.id);
        }
    }
}
