//! The title in the top of a frame: `pods(shop)[9]`, `Logs(shop/web-0:app)[tail]`, `YAML(shop/web-0)`.

use crate::{
    model::Kind,
    parse::{names::is_label, transcript::command::Command},
};

pub struct Title {
    pub written: String,
    view: String,
    /// What is in the round brackets.
    pub path: String,
    pub is_table: bool,
}

impl Title {
    pub fn parse(line: &str) -> Option<Self> {
        let line = line.trim();
        line.starts_with(['┌', '╔', '─', '═']).then_some(())?;
        let written = line.trim_matches(['┌', '┐', '╔', '╗', '─', '═', ' ']);
        let (view, rest) = written.split_at(written.find(['(', '['])?);
        let (path, rest) = match rest.strip_prefix('(') {
            Some(rest) => rest.split_once(')')?,
            None => ("", rest),
        };
        let count =
            rest.strip_prefix('[').and_then(|it| it.split_once(']')).map(|(count, _)| count);
        let is_table = !view.contains(' ')
            && count.is_some_and(|count| count.replace(',', "").parse::<u32>().is_ok());
        let title =
            Self { written: written.into(), view: view.into(), path: path.into(), is_table };
        (is_table || title.is_log() || matches!(view, "Describe" | "YAML")).then_some(title)
    }

    pub fn is_log(&self) -> bool {
        self.view == "Logs" || self.is_previous_log()
    }

    pub fn is_previous_log(&self) -> bool {
        self.view == "Previous Logs"
    }

    /// A setting puts the group and the version before it.
    fn resource(&self) -> &str {
        self.view.rsplit('/').next().unwrap_or_default()
    }

    pub fn kind(&self) -> Option<Kind> {
        Kind::parse(self.resource())
    }

    pub fn command(&self) -> Command {
        if !self.is_table {
            return Command::default();
        }
        let namespace = self.path.split('/').next().filter(|it| is_label(it) && *it != "all");
        Command {
            namespace: namespace.map(str::to_owned),
            // Rows scroll out of sight, and not every filter shows in the title.
            is_filtered: true,
            ..Command::kubectl(&["get", self.resource()])
        }
    }
}
