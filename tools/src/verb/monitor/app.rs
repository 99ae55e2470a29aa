//! What the monitor is showing, and what each key does to that.

use std::time::{Duration, Instant};

use avbus::icd::Kind;
use avbus::{Reply, Result};
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::feed::{Feed, Snapshot, View};
use super::prompt::{Prompt, Purpose};
use super::tree::{Row, Tree};

/// Rows this near to the screen are kept up to date too, so that they have values as they scroll in.
const MARGIN: usize = 40;
/// After this long with no word from the bench, the screen says that it is out of date.
const PATIENCE: Duration = Duration::from_secs(1);

pub const KEYS: &[[&str; 2]] = &[
    ["↑ ↓ j k", "move; also PgUp, PgDn, Home and End"],
    ["← → Enter", "fold and unfold"],
    ["- +", "fold and unfold every message"],
    ["/", "filter by words or globs; Esc shows all again"],
    ["p Space", "pause the screen; the bench goes on"],
    ["s", "set the selected parameter"],
    ["i", "inject a fault there; it ends when the monitor does"],
    ["c", "clear a fault"],
    ["q", "quit"],
];

/// What came of the last command.
pub struct Notice {
    pub text: String,
    pub is_error: bool,
}

pub struct App {
    pub tree: Tree,
    pub feed: Feed,
    pub snapshot: Option<Snapshot>,
    pub filter: String,
    /// The selected line, and the first one on the screen, among those that the tree shows.
    pub cursor: usize,
    pub top: usize,
    /// How many lines the screen has room for.
    pub height: usize,
    pub prompt: Option<Prompt>,
    pub notice: Option<Notice>,
    /// For how many whole seconds the bench has not answered, if that is too long.
    pub silence: Option<u64>,
    last_heard: Instant,
    pub is_paused: bool,
    pub shows_help: bool,
    pub is_done: bool,
}

impl App {
    pub fn new(tree: Tree, feed: Feed, filter: String) -> Self {
        let mut app = Self {
            tree,
            feed,
            snapshot: None,
            filter: String::new(),
            cursor: 0,
            top: 0,
            height: 0,
            prompt: None,
            notice: None,
            silence: None,
            last_heard: Instant::now(),
            is_paused: false,
            shows_help: false,
            is_done: false,
        };
        app.set_filter(filter);
        app
    }

    pub fn selected(&self) -> Option<usize> {
        self.tree.shown.get(self.cursor).copied()
    }

    pub fn selected_row(&self) -> Option<&Row> {
        self.selected().map(|row| &self.tree.rows[row])
    }

    /// Takes what the feed has, and says whether that changes the screen.
    pub fn refresh(&mut self) -> Result<bool> {
        let mut has_news = false;
        while let Some(reply) = self.feed.take_reply()? {
            self.report(reply.map(describe).map_err(|error| error.to_string()));
            has_news = true;
        }
        if let Some(snapshot) = self.feed.take_snapshot() {
            self.last_heard = Instant::now();
            if !self.is_paused {
                (self.snapshot, has_news) = (Some(snapshot), true);
            }
        }
        let silence =
            Some(self.last_heard.elapsed()).filter(|&time| time > PATIENCE).map(|time| time.as_secs());
        Ok(std::mem::replace(&mut self.silence, silence) != silence || has_news)
    }

    /// Scrolls so that the selected line is among the `height` on the screen.
    pub fn scroll(&mut self, height: usize) {
        let top = self.top.min(self.tree.shown.len().saturating_sub(height));
        (self.top, self.height) =
            (top.min(self.cursor).max((self.cursor + 1).saturating_sub(height.max(1))), height);
    }

    pub fn ask_for_view(&self) {
        let lines = self.tree.shown.iter().take(self.top + self.height + MARGIN);
        let rows = lines.skip(self.top.saturating_sub(MARGIN)).copied().collect();
        self.feed.show(View { rows, selected: self.selected() });
    }

    pub fn press(&mut self, key: KeyEvent) {
        self.notice = None;
        match (key.code, key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT)) {
            (KeyCode::Char('c'), true) => self.is_done = true,
            (KeyCode::Char('u'), true) => self.edit(String::clear),
            (_, true) => {}
            (code, false) if self.prompt.is_some() => self.type_in(code),
            (_, false) if self.shows_help => self.shows_help = false,
            (code, false) => self.browse(code),
        }
    }

    fn browse(&mut self, key: KeyCode) {
        let page = self.height.max(1) as isize;
        match key {
            KeyCode::Up | KeyCode::Char('k') => self.step(-1),
            KeyCode::Down | KeyCode::Char('j') => self.step(1),
            KeyCode::PageUp => self.step(-page),
            KeyCode::PageDown => self.step(page),
            KeyCode::Home | KeyCode::Char('g') => self.step(isize::MIN),
            KeyCode::End | KeyCode::Char('G') => self.step(isize::MAX),
            KeyCode::Left | KeyCode::Char('h') => self.fold(Some(true)),
            KeyCode::Right | KeyCode::Char('l') => self.fold(Some(false)),
            KeyCode::Enter => self.fold(None),
            KeyCode::Char('-') => self.reshape(|tree| tree.fold_messages(true)),
            KeyCode::Char('+' | '=') => self.reshape(|tree| tree.fold_messages(false)),
            KeyCode::Char('p' | ' ') => self.is_paused ^= true,
            KeyCode::Char('/') => {
                self.prompt = Some(Prompt { purpose: Purpose::Filter, text: self.filter.clone() })
            }
            KeyCode::Esc => self.set_filter(String::new()),
            KeyCode::Char('s') if self.selected_row().is_some_and(|row| row.kind() != Kind::Param) => {
                self.report(Err("select a parameter to set it".into()));
            }
            KeyCode::Char('s') => self.prompt = self.selected().map(|row| Prompt::new(Purpose::Set(row))),
            KeyCode::Char('i') => self.prompt = self.selected().map(|row| Prompt::new(Purpose::Inject(row))),
            KeyCode::Char('c') => self.offer_to_clear(),
            KeyCode::Char('?') => self.shows_help = true,
            KeyCode::Char('q') => self.is_done = true,
            _ => {}
        }
    }

    fn step(&mut self, lines: isize) {
        self.cursor = self.cursor.saturating_add_signed(lines).min(self.tree.shown.len().saturating_sub(1));
    }

    /// Folds the selected row, or unfolds it, or else does the opposite of what it is.
    fn fold(&mut self, wanted: Option<bool>) {
        let Some(row) = self.selected() else { return };
        match (self.tree.is_folded(row), wanted, self.tree.rows[row].parent) {
            (None | Some(true), Some(true), Some(parent)) => self.cursor = self.tree.line_of(parent),
            (Some(folded), ..) => self.tree.fold(row, wanted.unwrap_or(!folded)),
            _ => {}
        }
    }

    /// Changes which rows are shown, and stays on the selected one or near it.
    fn reshape(&mut self, change: impl FnOnce(&mut Tree)) {
        let row = self.selected().unwrap_or_default();
        change(&mut self.tree);
        self.cursor = self.tree.line_of(row);
    }

    fn set_filter(&mut self, filter: String) {
        if filter == self.filter {
            return;
        }
        self.reshape(|tree| tree.filter(&filter));
        if !filter.trim().is_empty() {
            self.cursor = self.tree.first_match();
        }
        self.filter = filter;
    }

    /// Suggests the newest fault at the selected row, or else the newest of all.
    fn offer_to_clear(&mut self) {
        let faults = self.snapshot.as_ref().map_or(&[][..], |snapshot| &snapshot.faults);
        let here = self.selected().and_then(|row| faults.iter().rfind(|fault| self.tree.is_hit(row, fault)));
        let text = here.or(faults.last()).map(|fault| fault.id.0.to_string()).unwrap_or_default();
        self.prompt = Some(Prompt { purpose: Purpose::Clear, text });
    }

    fn edit(&mut self, change: impl FnOnce(&mut String)) {
        let Some(prompt) = &mut self.prompt else { return };
        change(&mut prompt.text);
        if prompt.purpose == Purpose::Filter {
            let filter = prompt.text.clone();
            self.set_filter(filter);
        }
    }

    fn type_in(&mut self, key: KeyCode) {
        match key {
            KeyCode::Char(c) => self.edit(|text| text.push(c)),
            KeyCode::Backspace => {
                self.edit(|text| text.truncate(text.floor_char_boundary(text.len().saturating_sub(1))))
            }
            KeyCode::Esc => {
                self.edit(String::clear);
                self.prompt = None;
            }
            KeyCode::Enter => match self.prompt.as_ref().and_then(|prompt| prompt.command(&self.tree)) {
                // It stays open, to be put right.
                Some(Err(refusal)) => self.report(Err(refusal.to_string())),
                command => {
                    command.into_iter().flatten().for_each(|command| self.feed.send(command));
                    self.prompt = None;
                }
            },
            _ => {}
        }
    }

    fn report(&mut self, result: Result<String, String>) {
        self.notice = Some(Notice { is_error: result.is_err(), text: result.unwrap_or_else(|error| error) });
    }
}

fn describe(reply: Reply) -> String {
    match reply {
        Reply::Faults(faults) if faults.is_empty() => "there was no fault to clear".into(),
        Reply::Faults(faults) => Vec::from_iter(faults.iter().map(ToString::to_string)).join("; "),
        _ => "set".into(),
    }
}
