//! Drops the fixes that another finding shows to be of no use.

use std::collections::{HashMap, HashSet};

use crate::model::Finding;

/// A finding that names no node may be on any.
pub(super) fn drop_fixes(findings: &mut [Finding]) {
    let fixes = findings.iter().flat_map(|finding| &finding.fixes);
    let texts: HashSet<_> = fixes.flat_map(|fix| &fix.ruled_out_by).collect();
    let mut cited_on = HashMap::<String, HashSet<Option<String>>>::new();
    for finding in findings.iter().filter(|finding| finding.is_active()) {
        let is_cited = |text: &&&String| finding.evidence.iter().any(|it| it.text.contains(**text));
        for text in texts.iter().filter(is_cited) {
            cited_on.entry((*text).clone()).or_default().insert(finding.subject.node.clone());
        }
    }
    for Finding { fixes, subject, .. } in findings {
        let is_cited_here = |text: &String| {
            cited_on.get(text).is_some_and(|nodes| {
                subject.node.is_none() || nodes.contains(&None) || nodes.contains(&subject.node)
            })
        };
        fixes.retain(|fix| !fix.ruled_out_by.iter().any(is_cited_here));
    }
}
