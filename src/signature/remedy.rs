//! An info line that says what the program will do about a fault reports no failure.

use crate::model::Level;

/// Each one supplies what was missing. To skip, ignore or retry mends nothing, so those are not here.
const REMEDIES: &[&str] = &[
    "will create",
    "will be created",
    "creating it",
    "creating one",
    "creating new",
    "creating a new",
    "will generate",
    "will be generated",
    "generating one",
    "generating new",
    "generating a new",
    "using default",
    "using the default",
];

/// Whether the line announces a remedy for the fault whose words end at `fault_end`.
pub(super) fn is_announced(text: &str, fault_end: usize) -> bool {
    let rest = text.get(fault_end..).unwrap_or_default().to_ascii_lowercase();
    let announces = |remedy: &&str| {
        // In "error creating new pod" the creation is what failed.
        let is_failure = |before: &str| ["error ", "failed "].iter().any(|it| before.ends_with(it));
        rest.match_indices(remedy).any(|(start, _)| !is_failure(&rest[..start]))
    };
    REMEDIES.iter().any(announces) && Level::of(text).is_some_and(|level| level <= Level::Info)
}

#[cfg(test)]
mod tests {
    use crate::signature::{Catalogue, Speaker};

    #[test]
    fn a_fault_counts_unless_an_info_line_goes_on_to_remedy_it() {
        let (catalogue, _) = Catalogue::load(None);
        for (line, is_failure) in [
            (
                "2025-03-01T10:00:00Z\tinfo\tca\t(error: secrets \"root\" not found), will create one",
                false,
            ),
            ("INFO serviceaccounts \"runner\" not found, creating it", false),
            (
                "level=info msg=\"persistentvolumeclaims \"cache\" not found, creating a new one\"",
                false,
            ),
            ("ERROR serviceaccounts \"runner\" not found, creating it", true),
            ("INFO serviceaccounts \"runner\" not found, will retry", true),
            ("INFO creating new pod: serviceaccounts \"runner\" not found", true),
            ("INFO serviceaccounts \"runner\" not found: error creating new pod", true),
        ] {
            let matches = catalogue.match_line(line, &Speaker::default());
            assert_eq!(matches.iter().any(|it| !it.signature.noise), is_failure, "{line}");
        }
    }
}
