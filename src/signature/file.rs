//! Reads signatures from TOML files, and says where their mistakes are.

use std::{
    fmt, fs,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use super::{
    catalogue::Loaded,
    definition::{FORMAT_VERSION, Signature},
    literals,
    pattern::Pattern,
    prefilter::SHORTEST_LITERAL,
};

/// Something wrong in a signature's file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake {
    pub file: PathBuf,
    pub line: usize,
    pub message: String,
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file.display(), self.line, self.message)
    }
}

pub(super) struct SignatureFile<'a> {
    pub path: &'a Path,
    pub text: &'a str,
}

/// What is read first from a user's file, so that a newer format gets a message of its own.
#[derive(Deserialize)]
struct Header {
    version: Option<u32>,
    #[serde(default)]
    mute: bool,
}

impl SignatureFile<'_> {
    pub fn id(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// A mistake on the first line that holds `near`.
    pub fn mistake(&self, near: &str, message: impl Into<String>) -> Mistake {
        self.mistake_at(self.text.find(near).unwrap_or(0), message)
    }

    pub fn mistake_at(&self, offset: usize, message: impl Into<String>) -> Mistake {
        let line = 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        Mistake { file: self.path.to_owned(), line, message: message.into() }
    }

    pub fn read<T: serde::de::DeserializeOwned>(&self) -> Result<T, Mistake> {
        toml::from_str(self.text).map_err(|error| {
            self.mistake_at(error.span().unwrap_or_default().start, error.message())
        })
    }

    pub fn require_version(&self, known: u32) -> Result<(), Mistake> {
        match self.read::<Header>()?.version {
            Some(version) if version == known => Ok(()),
            Some(version) => Err(self.mistake(
                "version",
                format!(
                    "this is format {version}, and this klaxon reads format {known}: upgrade klaxon"
                ),
            )),
            None => Err(self.mistake("", format!("add `version = {known}` at the top"))),
        }
    }

    /// `None` if the file mutes its id.
    pub fn load_or_mute(&self) -> Result<Option<Loaded>, Mistake> {
        self.require_version(FORMAT_VERSION)?;
        if self.read::<Header>()?.mute { Ok(None) } else { self.load().map(Some) }
    }

    fn load(&self) -> Result<Loaded, Mistake> {
        let signature: Signature = self.read()?;
        let patterns = signature.rules.iter().map(|rule| &rule.regex).chain(&signature.clears);
        let literals = patterns.map(|pattern| self.literals(pattern)).collect::<Result<_, _>>()?;
        let family = self.path.parent().and_then(Path::file_name).unwrap_or_default();
        Ok(Loaded::new(&self.id(), &family.to_string_lossy(), signature, literals))
    }

    fn literals(&self, pattern: &Pattern) -> Result<Vec<Vec<u8>>, Mistake> {
        let hir = pattern
            .parse()
            .map_err(|error| self.mistake(&pattern.source, format!("bad regex: {error}")))?;
        let literals = literals::required(&hir);
        if literals.iter().any(|literal| literal.len() < SHORTEST_LITERAL) {
            let message = format!(
                "every branch of the regex needs {SHORTEST_LITERAL} plain characters in a row"
            );
            return Err(self.mistake(&pattern.source, message));
        }
        Ok(literals)
    }
}

/// The `.toml` files under a folder, and their text.
pub(super) fn read_folder(folder: &Path, mistakes: &mut Vec<Mistake>) -> Vec<(PathBuf, String)> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name() {
        let (file, text) = match entry {
            Ok(entry) if entry.path().extension().is_none_or(|extension| extension != "toml") => {
                continue;
            }
            Ok(entry) => (entry.path().to_owned(), fs::read_to_string(entry.path())),
            Err(error) => (error.path().unwrap_or(folder).to_owned(), Err(error.into())),
        };
        match text {
            Ok(text) => files.push((file, text)),
            Err(error) => mistakes.push(Mistake {
                file,
                line: 1,
                message: format!("cannot read it: {error}"),
            }),
        }
    }
    files
}
