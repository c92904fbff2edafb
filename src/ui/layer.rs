//! What lies over the panes: a stack of dialogs, of which the top one has the keyboard.

use std::time::Duration;

use crossterm::event::KeyEvent;
use futures::future::BoxFuture;
use ratatui::{
    Frame,
    layout::{Position, Rect},
};

use super::Host;
use crate::config::{Action, Key, KeyMap, KeyScope};

#[derive(Clone, Debug)]
pub enum Input {
    Key(Press),
    /// Bracketed paste. It is text, and never keys.
    Paste(String),
}

#[derive(Clone, Copy, Debug)]
pub struct Press {
    pub event: KeyEvent,
    /// What the key means in this layer's scope. While the layer takes text, a key that edits
    /// text means nothing.
    pub action: Option<Action>,
    /// What the key does to text, while the layer takes some.
    pub edit: Option<Action>,
    /// The time since the key before. Held and pasted keys come close together.
    pub gap: Duration,
    /// It is the same key as the one before.
    pub is_repeat: bool,
}

pub enum Reply {
    Stay,
    /// The input was of no use here. Back then closes the layer, and help, suspend and quit work.
    Ignored,
    Close,
    Replace(Box<dyn Layer>),
}

/// An entry of the key bar.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hint {
    pub action: Action,
    pub label: String,
}

pub trait Layer {
    /// Its keys, beside those that work everywhere.
    fn scope(&self) -> KeyScope;

    /// Whether a text field has the keyboard.
    fn takes_text(&self) -> bool {
        false
    }

    /// False while there is something to watch in the panes behind it.
    fn fades_panes(&self) -> bool {
        true
    }

    /// Why quitting now would do harm. The user is told, and must ask again.
    fn objection_to_quit(&self) -> Option<String> {
        None
    }

    /// What must still finish when the console ends. It may print on standard error.
    fn wind_up(self: Box<Self>) -> Option<BoxFuture<'static, ()>> {
        None
    }

    /// The mouse wheel arrives as the keys for up and down.
    fn handle(&mut self, input: Input, host: &mut Host) -> Reply;

    fn click(&mut self, _position: Position) {}

    /// Called on every layer before each frame: the place to collect what tasks have finished.
    fn update(&mut self, _host: &mut Host) -> Reply {
        Reply::Stay
    }

    /// For the key bar, the most useful first.
    fn hints(&self) -> Vec<Hint>;

    /// `area` is all that lies between the header and the key bar. It may be empty.
    fn draw(&mut self, frame: &mut Frame, area: Rect, host: &Host);
}

impl Press {
    /// A key on its own, with none before it.
    pub fn new(event: KeyEvent, keys: &KeyMap, scopes: &[KeyScope]) -> Self {
        let key = Key::from(event);
        let (action, edit) = match scopes.contains(&KeyScope::Text) && keys.edits_text(key) {
            true => (None, keys.action(&[KeyScope::Text], key)),
            false => (keys.action(scopes, key), None),
        };
        Self { event, action, edit, gap: Duration::MAX, is_repeat: false }
    }
}

impl Input {
    pub fn action(&self) -> Option<Action> {
        match self {
            Input::Key(press) => press.action,
            Input::Paste(_) => None,
        }
    }
}

impl Hint {
    pub fn new(action: Action, label: impl Into<String>) -> Self {
        Self { action, label: label.into() }
    }
}

impl From<Action> for Hint {
    fn from(action: Action) -> Self {
        Self::new(action, action.label())
    }
}
