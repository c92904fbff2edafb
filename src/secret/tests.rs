use base64::{Engine, engine::general_purpose::STANDARD};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};

use super::*;

/// A `·` in the file breaks up what a secret scanner would report.
fn forms() -> impl Iterator<Item = String> {
    let lines =
        include_str!("forms.txt").lines().filter(|it| !it.is_empty() && !it.starts_with('#'));
    lines.map(|line| line.replace('⏎', "\n").replace("/·", "/").replace('·', " "))
}

#[test]
fn secrets_go_and_what_stands_around_them_stays() {
    let planted = Regex::new("⟦.*?⟧").unwrap();
    let wrong = forms().filter_map(|form| {
        let redacted = redact(&form.replace(['⟦', '⟧'], ""));
        (redacted != planted.replace_all(&form, REDACTED)).then(|| format!("{form}\n{redacted}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn a_second_pass_changes_nothing() {
    for redacted in forms().map(|form| redact(&form.replace(['⟦', '⟧'], ""))) {
        assert_eq!(redact(&redacted), redacted);
    }
}

#[test]
fn a_token_is_told_by_its_shape_alone() {
    let (mixed, hex) = ("aB3dE5gH7jK9".repeat(3), "0a1b2c3d".repeat(8));
    let prefixed =
        ["ghp_", "glpat-", "sk-proj-", "hf_", "hvs.", "xoxb-", "sk_live_", "AIza", "npm_"];
    let others = [
        format!("AKIA{}", "Q7".repeat(8)),
        format!("K10{hex}::server:{mixed}"),
        format!("dop_v1_{hex}"),
        format!("eyJ{mixed}.eyJ{mixed}.{mixed}"),
        format!("$2b$10${mixed}"),
        STANDARD.encode("robot:open-sesame"),
        STANDARD.encode(r#"{"auths":{"a.test":{"password":"sesame"}}}"#),
        STANDARD.encode(format!("-----BEGIN {0}-----\n{mixed}\n-----END {0}-----", "PRIVATE KEY")),
        STANDARD.encode([&[0x30, 0x82, 4, 0xbd, 2, 1, 0][..], &[7; 60]].concat()),
    ];
    for token in prefixed.map(|prefix| format!("{prefix}{mixed}")).iter().chain(&others) {
        assert_eq!(redact(&format!("got {token}, then")), "got REDACTED, then", "{token}");
    }
    assert_eq!(redact(&format!("sha256:{hex}")), format!("sha256:{hex}"));
}

#[test]
fn any_text_gives_ordered_ranges_on_character_boundaries() {
    let forms: Vec<_> = forms().collect();
    let piece = (select(forms), any::<usize>(), 0..60_usize).prop_map(|(form, skip, take)| {
        form.chars().cycle().skip(skip % 200).take(take).collect::<String>()
    });
    let config = ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    proptest!(config, |(pieces in prop::collection::vec(piece, 1..12))| {
        let text = pieces.concat();
        let found = find(&text);
        prop_assert!(found.iter().all(|it| text.get(it.range.clone()).is_some()));
        prop_assert!(found.windows(2).all(|two| two[0].range.end < two[1].range.start));
    });
}

#[test]
fn a_list_has_a_word_only_if_it_is_one_of_its_words() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut text = |most| -> String {
        (0..rng.usize(..most)).map(|_| ['a', 'A', 'b', 'é', ' '][rng.usize(..5)]).collect()
    };
    for _ in 0..5_000 {
        let (words, word) = (text(9), text(4));
        let is_listed = words.split_ascii_whitespace().any(|it| it.eq_ignore_ascii_case(&word));
        assert_eq!(lists(&words, &word), is_listed, "{words}|{word}");
    }
}
