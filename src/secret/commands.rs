//! Passwords that only a program's own syntax gives away: `mysql -p…`, `curl -u`, `IDENTIFIED BY`.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    Secret, any_of, head, lists,
    looks::{is_common_word, is_placeholder},
    position, range_of, run,
    value::{Context, Value},
};

#[derive(Clone, Copy)]
enum Takes {
    /// The password is joined to the flag, and a word after a space is something else.
    Joined(&'static str),
    /// The password follows one of these flags, or is joined to it.
    After(&'static str),
    /// A user and a password with this mark between them follow one of these flags.
    Login(&'static str, char),
    /// The password is the word at this distance from one of these words.
    Argument(&'static str, usize),
    /// The first word that is no flag.
    Unflagged,
    /// The word after the one that begins like this.
    AfterPrefixed(&'static str),
    /// Oracle's `user/password@database`.
    Slashed,
}

const PROGRAMS: &[(&str, Takes)] = &[
    ("mysql mysqldump mysqladmin mysqlsh mysqlimport mysqlcheck mysqlbinlog", Takes::Joined("-p")),
    ("mariadb mariadb-dump mariadb-admin 7z 7za unrar", Takes::Joined("-p")),
    (
        "sshpass mongo mongosh mongodump mongorestore mongoexport cqlsh cypher-shell",
        Takes::After("-p"),
    ),
    ("login rabbitmqadmin useradd usermod", Takes::After("-p")),
    ("redis-cli valkey-cli keydb-cli", Takes::After("-a")),
    ("ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd", Takes::After("-w")),
    ("sqlcmd bcp ipmitool mosquitto_pub mosquitto_sub zip unzip", Takes::After("-P")),
    ("openssl", Takes::After("-k")),
    ("openssl", Takes::Login("-pass -passin -passout -password", ':')),
    ("snmpwalk snmpget", Takes::After("-c -A -X")),
    ("curl etcdctl", Takes::Login("-u -U --user --proxy-user", ':')),
    ("ctr crictl skopeo", Takes::Login("-u --user --creds --src-creds --dest-creds", ':')),
    ("http https xh", Takes::Login("-a --auth", ':')),
    ("lftp", Takes::Login("-u", ',')),
    ("ssh-keygen", Takes::After("-N -P")),
    ("ConvertTo-SecureString", Takes::Unflagged),
    ("net", Takes::AfterPrefixed("/user:")),
    ("SETUSER setuser", Takes::Joined(">")),
    ("secret", Takes::Login("--from-literal", '=')),
    ("smbclient rpcclient", Takes::Login("-U --user", '%')),
    ("rabbitmqctl", Takes::Argument("add_user change_password authenticate_user", 2)),
    ("htpasswd", Takes::Argument("-b -bc -cb -bB -Bb -Bbc -cbB", 3)),
    ("htpasswd", Takes::Argument("-nb -bn -nbB -Bbn -nBb", 2)),
    ("mc", Takes::Argument("set", 4)),
    ("vault", Takes::Argument("login unseal", 1)),
    ("sqlplus expdp impdp rman", Takes::Slashed),
];

/// In lower case. The password follows each.
const PHRASES: &[&str] =
    &["identified by ", "_password by ", "_password as ", "identified by password "];

static PROGRAM: LazyLock<Regex> = LazyLock::new(|| {
    let mut names: Vec<_> = PROGRAMS.iter().flat_map(|(names, _)| names.split(' ')).collect();
    // Of two that begin alike, the first listed would win.
    names.sort_by_key(|name| std::cmp::Reverse(name.len()));
    any_of(names)
});

/// How many words of one command are looked at.
const MOST_WORDS: usize = 40;

pub fn find(line: &str, lower: &str, found: &mut Vec<Secret>) {
    let mut add = |secret: &str| {
        if !is_placeholder(secret) {
            found.push(Secret::certain(range_of(line, secret)));
        }
    };
    let is_edge = |c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_';
    let mut programs = PROGRAM.find_iter(line).filter(|it| {
        line[..it.start()].chars().next_back().is_none_or(is_edge)
            && line[it.end()..].starts_with([' ', '"', '\'', '\\'])
    });
    if let Some(first) = programs.next() {
        // With a comma and quotes between its words, a command may be a list in JSON.
        let start = first.start()
            - usize::from(
                line[..first.start()].ends_with('"') && line[first.end()..].starts_with("\","),
            );
        in_words(&words(&line[start..]), &mut add);
    }
    for phrase in PHRASES {
        let mut at = 0;
        while let Some(start) = position(&lower[at..], phrase) {
            at += start + phrase.len();
            let glimpse = Value::read(head(&line[at..]), Context::Plain);
            if glimpse.is_quoted || line[..at].ends_with("BY ") && !is_common_word(glimpse.text) {
                let password = Value::read(&line[at..], Context::Plain).text;
                add(password);
                at = range_of(line, password).end;
            }
        }
    }
    if line.contains("--password-stdin") || line.contains("chpasswd") || line.contains("sudo -S") {
        let words = words(line);
        let is_echo = |three: &&[&str]| three[2] == "|" && lists("echo -n printf %s", three[0]);
        words.windows(3).filter(is_echo).for_each(|three| add(three[1]));
    }
}

fn in_words(words: &[&str], add: &mut impl FnMut(&str)) {
    for (index, word) in words.iter().enumerate() {
        let program = word.rsplit('/').next().unwrap_or(word);
        if !PROGRAM.is_match(program) {
            continue;
        }
        let arguments = &words[index + 1..words.len().min(index + MOST_WORDS)];
        let count = arguments.iter().take_while(|word| !lists("| || && ;", word)).count();
        for &(_, takes) in PROGRAMS.iter().filter(|(names, _)| lists(names, program)) {
            // In `sshpass -p … ssh -p 22` the second is a port, but a Secret may have many entries.
            let most = if matches!(takes, Takes::Login(..)) { count } else { 1 };
            let passwords = (0..count).filter_map(|at| password(takes, &arguments[at..count]));
            passwords.take(most).for_each(&mut *add);
        }
    }
}

fn password<'a>(takes: Takes, words: &[&'a str]) -> Option<&'a str> {
    let after = |flags: &str| {
        let joined = flags.split(' ').filter_map(|flag| {
            let rest = words[0].strip_prefix(flag)?;
            if flag.len() == 2 || rest.is_empty() { Some(rest) } else { rest.strip_prefix('=') }
        });
        match joined.min_by_key(|rest| rest.len())? {
            "" => words.get(1).copied().filter(|next| !next.starts_with('-')),
            rest => Some(rest),
        }
    };
    let password = match takes {
        Takes::Joined(flag) => words[0].strip_prefix(flag).filter(|rest| !rest.is_empty()),
        Takes::After("-k") => words.get(1).copied().filter(|_| words[0] == "-k"),
        Takes::After(flags) => after(flags),
        Takes::Login(flags, mark) => Some(after(flags)?.split_once(mark)?.1),
        Takes::Argument(verbs, distance) => {
            let is_value = |word: &&str| !word.starts_with('-') && !is_common_word(word);
            words
                .get(distance)
                .copied()
                .filter(is_value)
                .filter(|_| verbs.split(' ').any(|it| it == words[0]))
        }
        Takes::Unflagged => Some(words[0]).filter(|word| !word.starts_with('-')),
        Takes::AfterPrefixed(start) => words
            .get(1)
            .copied()
            .filter(|next| words[0].starts_with(start) && !next.starts_with('/')),
        Takes::Slashed => {
            let (user, rest) = words[0].split_once('/')?;
            Some(run(rest, |c| c != '@')).filter(|_| !user.is_empty() && !user.contains('='))
        }
    };
    password.map(|it| it.trim_matches(['"', '\'', '\\']))
}

/// The words of a command line, or the items of a list, without their quotes.
fn words(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    loop {
        text = text.trim_start_matches(|c: char| c.is_whitespace() || ",[]".contains(c));
        if text.is_empty() {
            return words;
        }
        let bare =
            run(text, |c| !c.is_whitespace() && c != '"' && c != '\'').trim_end_matches('\\');
        // A quote opens a word, or the value that is joined to a flag. Any other only ends one.
        let opens = bare.len() <= 2 && (bare.is_empty() || bare.starts_with('-'));
        let quoted = opens.then(|| Value::quoted(head(&text[bare.len()..]))).flatten();
        let (word, length) = match quoted {
            // A whole script may be one quoted word, so only a short one with no flag in it stays whole.
            Some(it)
                if !it.text.contains(" -")
                    && !it.text.starts_with([' ', ','])
                    && it.text.len() < 128 =>
            {
                let start = if bare.is_empty() { range_of(text, it.text).start } else { 0 };
                (&text[start..range_of(text, it.text).end], range_of(text, it.rest).start)
            }
            _ => {
                let quote = run(&text[bare.len()..], |c| "\\\"'".contains(c));
                (bare.trim_end_matches(']'), bare.len() + quote.len())
            }
        };
        words.extend(Some(word).filter(|word| !word.is_empty()));
        text = &text[length..];
    }
}
