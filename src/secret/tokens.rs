//! Keys and tokens that can be told by their own shape, wherever they stand.

use std::sync::LazyLock;

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use regex::Regex;

use super::{
    Secret, any_of, head,
    looks::{is_base64, is_name, is_random},
    range_of, run,
};

/// Each issuer's prefixes, and the least number of characters after them. Issuers lengthen their
/// tokens without notice, so there is no upper limit.
const PREFIXES: &[(&str, usize)] = &[
    // GitHub and GitLab
    ("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", 20),
    (
        "glpat- gloas- gldt- glrt- glrtr- glcbt- glptt- glft- glimt- glagent- glsoat- glffct- glwt-",
        16,
    ),
    ("GR1348941", 16),
    // AWS, Google and Alibaba Cloud
    ("AKIA ASIA ABIA ACCA", 16),
    ("ABSK k8s-aws-v1. AIza ya29. GOCSPX-", 20),
    ("LTAI", 12),
    // Vault, OpenShift, k3s and age
    ("hvs. hvb. hvr. sha256~ AGE-SECRET-KEY-", 20),
    ("K10", 66),
    // Slack and Stripe
    ("xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxe. xapp- xwfp-", 10),
    ("sk_live_ sk_test_ rk_live_ rk_test_ whsec_", 10),
    // Model providers
    ("sk- hf_ pplx- gsk_ xai-", 20),
    // Package registries
    ("npm_ pypi- rubygems_ dckr_pat_ AKCp", 20),
    // Other services
    ("dop_v1_ doo_v1_ dor_v1_ glsa_ glc_ dapi SG. shpat_ shpss_ shpca_ shppa_ dp.pt. dp.st.", 20),
    ("pul- PMAK- lin_api_ ntn_ sntrys_ sntryu_ dt0c01. pscale_tkn_ pscale_pw_ tskey- HRKU-", 20),
    // A JSON Web Token begins with `{"` in base64.
    ("eyJ", 16),
];

static PREFIX: LazyLock<Regex> =
    LazyLock::new(|| any_of(PREFIXES.iter().flat_map(|(prefixes, _)| prefixes.split(' '))));

fn is_token_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.' | '~')
}

/// `holds_secret` is asked about the text that a stretch of base64 stands for.
pub fn find(line: &str, holds_secret: impl Fn(&str) -> bool, found: &mut Vec<Secret>) {
    let mut at = 0;
    while let Some(prefix) = PREFIX.find_at(line, at) {
        at = prefix.end();
        let is_start = !line[..prefix.start()].ends_with(|c: char| c.is_ascii_alphanumeric());
        if is_start && fits(prefix.as_str(), head(&line[at..])) {
            let extra = if prefix.as_str() == "K10" { ":" } else { "+/=" };
            let body = run(&line[at..], |c| is_token_part(c) || extra.contains(c));
            at += body.trim_end_matches(['.', ':']).len();
            found.push(Secret::certain(prefix.start()..at));
        } else if is_start {
            // The word is a name, whatever prefixes stand inside it.
            at += run(head(&line[at..]), is_token_part).len();
        }
    }
    for word in line.split(|c| !is_token_part(c)).filter(|word| word.len() > 20) {
        found.extend(
            by_middle(word.trim_end_matches('.')).map(|it| Secret::certain(range_of(line, it))),
        );
    }
    for word in line.split(|c| !is_base64(c) || c == '=').filter(|word| word.len() >= 16) {
        if is_encoded_secret(word, &holds_secret) {
            let range = range_of(line, word);
            let padding = run(&line[range.end..], |c| c == '=').len();
            found.push(Secret::certain(range.start..range.end + padding));
        }
    }
    for (start, _) in line.match_indices('$') {
        let hash = password_hash(head(&line[start..]));
        found.extend(hash.map(|hash| Secret::certain(range_of(line, hash))));
    }
}

fn fits(prefix: &str, after: &str) -> bool {
    let body = run(after, is_token_part);
    let is_its = |(prefixes, _): &&(&str, usize)| prefixes.split(' ').any(|it| it == prefix);
    let least = PREFIXES.iter().find(is_its).map_or(0, |&(_, least)| least);
    match prefix {
        "K10" => body.len() == 64 && after[64..].starts_with("::"),
        // Other JSON in base64, such as a list's `continue` token, has no dot.
        "eyJ" => {
            body.len() >= least
                && (body.trim_end_matches('.').contains('.')
                    || body.len() == after.len() && body.len() > 200)
        }
        "AKIA" | "ASIA" | "ABIA" | "ACCA" => {
            run(body, |c| c.is_ascii_uppercase() || c.is_ascii_digit()).len() >= least
        }
        // Pods and variables begin like this too: `sk-learn-7d9f`, `hf_hub_download_timeout`.
        _ => {
            let longest = body.split(['-', '_', '.']).map(str::len).max().unwrap_or(0);
            let is_mixed = body.contains(char::is_uppercase) && body.contains(char::is_lowercase);
            body.len() >= least
                && (longest >= least || !is_name(body) && (is_mixed || is_random(body, 0)))
        }
    }
}

/// Tokens whose mark is not at their start.
fn by_middle(word: &str) -> Option<&str> {
    let is_lower =
        |text: &str| text.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit());
    let is_entra = word.get(4..6) == Some("Q~") && word.len() >= 37;
    if is_entra || word.contains(".atlasv1.") {
        return Some(word);
    }
    // A bootstrap token's first part is a public id. Vault's tokens once began with `s.`.
    let (id, secret) = word.split_once('.')?;
    let is_bootstrap = id.len() == 6 && secret.len() == 16 && is_lower(id) && is_lower(secret)
        // An Event is named after its object and a time in hexadecimal.
        && secret.contains(|c: char| c.is_ascii_digit())
        && !(secret.starts_with('1') && secret.bytes().all(|it| it.is_ascii_hexdigit()));
    let is_vault = id == "s" && secret.len() == 24 && is_random(secret, 24);
    (is_bootstrap || is_vault).then_some(secret)
}

fn is_encoded_secret(word: &str, holds_secret: impl Fn(&str) -> bool) -> bool {
    // The cut may have left a character too many for whole bytes.
    let decoded = STANDARD_NO_PAD
        .decode(word)
        .or_else(|_| STANDARD_NO_PAD.decode(&word[..word.len() / 4 * 4]));
    let Ok(bytes) = decoded else { return false };
    // In DER, every kind of private key is a sequence that begins with its version, 0 or 1.
    if let [0x30, 0x82, _, _, 2, 1, 0 | 1, ..]
    | [0x30, 0x81, _, 2, 1, 0 | 1, ..]
    | [0x30, _, 2, 1, 0 | 1, ..] = bytes[..]
    {
        return bytes.len() >= 32;
    }
    let is_text =
        |text: &&str| text.chars().all(|c| c.is_ascii_graphic() || c.is_ascii_whitespace());
    str::from_utf8(&bytes).ok().filter(is_text).is_some_and(|text| {
        let is_user = |user: &str| user.chars().all(|c| is_token_part(c) || c == '@');
        let is_login = text
            .split_once(':')
            .is_some_and(|(user, it)| is_user(user) && !it.starts_with(['/', ' ']));
        is_login || holds_secret(text)
    })
}

/// A hash as `crypt` writes it, which can be cracked at leisure.
fn password_hash(text: &str) -> Option<&str> {
    let (method, _) = text[1..].split_once('$')?;
    let hash = run(text, |c| is_base64(c) || "$.,".contains(c)).trim_end_matches(',');
    let is_known = super::lists("1 5 6 y 2a 2b 2y apr1 argon2i argon2id scrypt", method);
    (is_known && hash.len() >= 26).then_some(hash)
}
