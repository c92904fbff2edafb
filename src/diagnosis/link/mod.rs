//! Links symptoms to their causes, and says why. A link needs a path in the graph, and the cause
//! must come first.

mod calls;
mod changes;
mod place;
mod same_line;
mod signatures;

use std::{
    collections::{BTreeSet, HashMap},
    fmt,
};

use super::{
    Assessed, DiagnosisInput,
    assessment::{Context, Harm, Source, Specificity, is_snapshot},
    rank,
};
use crate::model::*;
use place::{Located, Meeting};
pub(super) use same_line::name_inner_errors;

/// More links than this would tell the reader nothing new.
const MOST_CAUSES: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    KnownEffect(Meeting),
    MoreExact(Meeting),
    CanFollow(Meeting),
    SameLine,
    Wraps,
    /// It calls that Service or workload.
    Calls(ObjectRef),
    /// A server logs what its client did wrong.
    LogsClient(ObjectRef),
    /// It began after that object was changed.
    Changed(ObjectRef),
    /// It is the change, and its cause is the fault that the change brought in.
    BroughtIn,
    SameImpact,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::KnownEffect(place) => write!(f, "a known effect of it, and {place}"),
            Self::MoreExact(place) => {
                write!(f, "that tells the same failure more exactly, and {place}")
            }
            Self::CanFollow(place) => write!(f, "it can follow from that, and {place}"),
            Self::SameLine => f.write_str("both come from the same line"),
            Self::Wraps => f.write_str("its message wraps that one"),
            Self::Calls(id) => write!(f, "it calls {}, which that has broken", id.kind_and_name()),
            Self::LogsClient(id) => {
                write!(f, "it is the server's side of what {} does", id.kind_and_name())
            }
            Self::Changed(id) => write!(f, "it began after {} was changed", id.kind_and_name()),
            Self::BroughtIn => f.write_str("this is the change that brought that fault in"),
            Self::SameImpact => f.write_str("it is another sign of the same failure"),
        }
    }
}

/// Each finding's causes, by their places in the list.
pub(super) struct Links(Vec<Vec<(usize, Reason)>>);

impl Links {
    /// False if it would close a circle.
    fn add(&mut self, effect: usize, cause: usize, reason: Reason) -> bool {
        let is_new = self.0[effect].iter().all(|&(known, _)| known != cause);
        let is_possible = is_new && !self.follows_from(cause, effect);
        self.0[effect].extend(is_possible.then_some((cause, reason)));
        is_possible
    }

    fn follows_from(&self, effect: usize, cause: usize) -> bool {
        effect == cause || self.0[effect].iter().any(|&(next, _)| self.follows_from(next, cause))
    }

    fn is_root(&self, at: usize) -> bool {
        self.0[at].is_empty()
    }
}

/// The findings that take part, the strongest first, and indexes that keep thousands of them cheap.
struct Findings<'a> {
    all: Vec<(usize, Located<'a>)>,
    /// Causes that may reach beyond their own objects, as places in `all`.
    far: Vec<usize>,
    by_owner: HashMap<ObjectRef, Vec<usize>>,
}

impl<'a> Findings<'a> {
    fn new(context: Context<'_, 'a>, assessed: &'a Assessed, findings: &'a [Finding]) -> Self {
        let has_true_times = is_snapshot(context.input);
        let locate = |(at, it)| Some((at, Located::new(context, assessed, it, has_true_times)?));
        let mut all: Vec<_> = findings.iter().enumerate().filter_map(locate).collect();
        // The strongest claims are linked first, so that it is the weakest that a circle leaves out.
        all.sort_by_cached_key(|(_, it)| {
            std::cmp::Reverse(rank::strength(it.finding, it.assessment))
        });
        let (mut far, mut by_owner) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for (place, (_, it)) in all.iter().enumerate() {
            let declares_far =
                it.signature.explains.entries().any(|(reach, _)| reach != Scope::Workload);
            let is_wide = (declares_far || it.finding.scope != Scope::Workload) && it.reaches_far();
            far.extend((is_wide || it.owners.is_empty()).then_some(place));
            it.owners
                .iter()
                .for_each(|owner| by_owner.entry(owner.clone()).or_default().push(place));
        }
        Self { all, far, by_owner }
    }

    /// The active ones that concern an object, the strongest first.
    fn on(&self, id: &ObjectRef) -> impl Iterator<Item = &(usize, Located<'a>)> + use<'_, 'a> {
        let places = self.by_owner.get(id).into_iter().flatten();
        places.map(|&place| &self.all[place]).filter(|(_, it)| it.finding.is_active())
    }

    /// The places of those worth comparing with a finding, the strongest first.
    fn near(&self, effect: &Located) -> BTreeSet<usize> {
        let near = effect.owners.iter().filter_map(|owner| self.by_owner.get(owner)).flatten();
        let everywhere = if effect.owners.is_empty() { 0..self.all.len() } else { 0..0 };
        near.chain(&self.far).copied().chain(everywhere).collect()
    }
}

pub(super) fn link(context: Context, assessed: &Assessed, findings: &mut [Finding]) -> Links {
    let mut links = Links(vec![Vec::new(); findings.len()]);
    let located = Findings::new(context, assessed, findings);
    by_signatures(&located, &mut links);
    calls::link(context, &located, &mut links);
    changes::link(&located, &mut links);
    by_impact(&located, &mut links);

    for (at, causes) in links.0.iter().enumerate() {
        let link = |(cause, reason): &(usize, Reason)| CauseLink {
            key: findings[*cause].key.clone(),
            reason: reason.to_string(),
        };
        findings[at].explained_by = causes.iter().map(link).collect();
        let signature = context.input.catalogue.get(&findings[at].id);
        let role = signature.filter(|it| causes.is_empty() && !it.noise).map(|it| it.role);
        findings[at].role = role.unwrap_or(Role::Symptom);
    }
    links
}

fn by_signatures(findings: &Findings, links: &mut Links) {
    let can_explain = |cause: &Located, effect: &Located| {
        let (signature, harm) = (cause.signature, cause.assessment.harm);
        cause.finding.severity > Severity::Info
            && (signature.role == Role::Cause || signature.explains.entries().next().is_some())
            && cause.finding.key != effect.finding.key
            && cause.finding.state == effect.finding.state
            // What hurts nothing is not why something is hurt.
            && (harm != Harm::None || effect.assessment.harm == Harm::None)
            && ![cause, effect].iter().any(|it| it.assessment.source == Source::Change)
    };
    let mut proposals = Vec::new();
    for (at, effect) in &findings.all {
        let reasons = findings.near(effect).into_iter().filter_map(|place| {
            let cause = Some(&findings.all[place].1).filter(|it| can_explain(it, effect))?;
            Some((place, *at, signatures::reason(cause, effect)?))
        });
        let mut reasons: Vec<_> = reasons.take(2 * MOST_CAUSES).collect();
        // A signature that names this very symptom knows more than one that could merely lead to it.
        let names_it = |place: usize| {
            let cause = &findings.all[place].1;
            cause.finding.is_alarm()
                && cause.signature.explains.entries().any(|(_, name)| name == effect.finding.id)
        };
        reasons.sort_by_key(|&(place, ..)| !names_it(place));
        proposals.extend(reasons.into_iter().take(MOST_CAUSES).map(|it| (!names_it(it.0), it)));
    }
    proposals.sort();
    for (_, (place, effect, reason)) in proposals {
        links.add(effect, findings.all[place].0, reason);
    }
}

/// One impact is one incident: a vague sign of it folds under the best account of it.
fn by_impact(findings: &Findings, links: &mut Links) {
    let mut best = HashMap::new();
    let mut alarms: Vec<_> = findings.all.iter().filter(|(_, it)| it.finding.is_alarm()).collect();
    // What only says that something fails is the last resort, however sure it is.
    alarms.sort_by_key(|(_, it)| it.signature.role == Role::Symptom);
    for (at, located) in alarms.into_iter().filter(|(_, it)| it.assessment.is_placed) {
        let is_vague = located.is_vague() || located.assessment.specificity == Specificity::Unknown;
        let mut others = located.assessment.impacts.iter().map(|impact| best.get(impact));
        let first = others.next().flatten().copied();
        if let Some(cause) =
            first.filter(|_| is_vague && links.is_root(*at) && others.all(|it| it.is_some()))
        {
            links.add(*at, cause, Reason::SameImpact);
        }
        if links.is_root(*at) || located.signature.role == Role::Cause {
            located
                .assessment
                .impacts
                .iter()
                .for_each(|impact| _ = best.entry(*impact).or_insert(*at));
        }
    }
}
