//! A message that an object is missing is over once that object has been created.

use jiff::SignedDuration;

use super::{DiagnosisInput, Suspect};
use crate::model::*;

/// Each kind that a pod refers to, the signature for its absence, and the capture that names it.
pub const MISSING: &[(Kind, &str, &str)] = &[
    (Kind::ConfigMap, "configmap-not-found", "configmap"),
    (Kind::Secret, "secret-not-found", "secret"),
    (Kind::ServiceAccount, "service-account-not-found", "account"),
    (Kind::PersistentVolumeClaim, "claim-not-found", "claim"),
];
/// kubectl rounds ages, so in text a message may seem a little later than the object that ended it.
const ROUNDING: SignedDuration = SignedDuration::from_mins(1);

pub(super) fn created_since(input: DiagnosisInput, suspect: &Suspect) -> Option<ObjectRef> {
    let &(kind, _, capture) = MISSING.iter().find(|(_, id, _)| **id == *suspect.signature.id)?;
    let id = suspect.subject.object.as_ref()?.sibling(kind, &suspect.values.get(capture)?.text);
    let created = input.state.get(&id)?.meta.creation_timestamp?;
    (suspect.last?.duration_since(created) <= ROUNDING).then_some(id)
}
