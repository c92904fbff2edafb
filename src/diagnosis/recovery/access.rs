//! A denied permission is over once the API says that it is allowed.

use super::{DiagnosisInput, QUIET, Suspect};
use crate::model::*;

/// The access review that would confirm a denial, or show that it has been lifted.
pub fn review_wanted(input: DiagnosisInput, suspect: &Suspect) -> Option<Request> {
    let access = denied_access(suspect)?;
    let is_unsettled =
        input.state.answer(&access).is_some_and(|answer| Some(answer.at) < suspect.last);
    (suspect.is_active() || is_unsettled).then_some(Request::Access(access))
}

fn denied_access(suspect: &Suspect) -> Option<Access> {
    let text = |name| suspect.values.get(name).map(|value: &Value| value.text.clone());
    Some(Access {
        user: Some(text("user")?),
        verb: text("verb")?,
        group: text("group").unwrap_or_default(),
        resource: text("resource")?,
        namespace: text("denied_in"),
        name: None,
    })
}

pub fn is_allowed_now(input: DiagnosisInput, suspect: &Suspect) -> bool {
    let answer = denied_access(suspect).and_then(|access| input.state.answer(&access));
    // An answer a little older than the line still counts, or a pod that keeps printing it would flap.
    answer.is_some_and(|it| it.allowed && !input.is_older(Some(it.at), suspect.last, QUIET))
}
