//! Taking words, signs and stretches of text from a file.

use avbus_icd::file::Problem;

use crate::files::{Files, Quotes, Span};

/// A line that begins with one of these begins something new, so the line before it lacks its `;`.
const OPENERS: [&str; 15] = [
    "state", "var", "given", "when", "every", "output", "chain", "include", "wait", "select", "goto", "set",
    "send", "inject", "trace",
];

pub(super) type Parsed<T> = Result<T, Box<Problem>>;

#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    pub files: &'a Files,
    file: usize,
    /// The end of the last thing that was taken.
    at: usize,
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn is_in_path(character: char) -> bool {
    is_in_name(character) || "./*?".contains(character)
}

fn leading(text: &str, fits: fn(char) -> bool) -> &str {
    text.split(|character| !fits(character)).next().unwrap_or_default()
}

impl<'a> Scanner<'a> {
    pub fn new(files: &'a Files, file: usize) -> Self {
        Self { files, file, at: 0 }
    }

    pub fn rest(&self) -> &'a str {
        self.files.0[self.file].code[self.at..].trim_start()
    }

    /// The next `length` bytes, after any space.
    pub fn ahead(&self, length: usize) -> Span {
        let start = self.files.0[self.file].code.len() - self.rest().len();
        Span { file: self.file, start, end: start + length }
    }

    /// From the start of `first` to the end of the last thing that was taken.
    pub fn since(&self, first: Span) -> Span {
        Span { end: self.at.max(first.start), ..first }
    }

    pub fn is_after_comma(&self) -> bool {
        self.files.0[self.file].code[..self.at].ends_with(',')
    }

    fn take(&mut self, length: usize) -> Span {
        let span = self.ahead(length);
        self.at = span.end;
        span
    }

    pub fn word(&self) -> &'a str {
        leading(self.rest(), is_in_path)
    }

    /// Takes a word or a sign, if it is next.
    pub fn eat(&mut self, text: &str) -> bool {
        let found =
            if text.starts_with(is_in_name) { self.word() == text } else { self.rest().starts_with(text) };
        found.then(|| self.take(text.len())).is_some()
    }

    pub fn expect(&mut self, text: &str, hint: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected(&format!("`{text}`"), hint)) }
    }

    /// The `;` may be left out before a `}`.
    pub fn end(&mut self) -> Parsed<()> {
        if self.eat(";") || self.rest().starts_with('}') {
            return Ok(());
        }
        let gap = Span { file: self.file, start: self.at, end: self.ahead(0).start };
        if self.rest().is_empty() || self.files.text(gap).contains('\n') {
            return Err(self
                .files
                .problem(gap.part(0..0), "a `;` is missing here", "each statement ends with one")
                .into());
        }
        Err(self.unexpected("`;`", "put `,` between actions, and `;` after the last"))
    }

    pub fn unexpected(&self, wanted: &str, hint: &str) -> Box<Problem> {
        let Some(first) = self.rest().chars().next() else {
            let end = Span { file: self.file, start: self.at, end: self.at };
            return self.files.problem(end, format!("the file ends where {wanted} should be"), hint).into();
        };
        let found = self.ahead(self.word().len().max(first.len_utf8()));
        let shown: String = self.files.text(found).chars().take(60).collect();
        self.files
            .problem(found, format!("found `{}` where {wanted} should be", shown.escape_debug()), hint)
            .into()
    }

    pub fn name(&mut self, wanted: &str) -> Parsed<Span> {
        match leading(self.rest(), is_in_name).len() {
            0 => Err(self.unexpected(wanted, "a name has letters, digits and `_`")),
            length => Ok(self.take(length)),
        }
    }

    /// A path of the ICD, without any backticks around it.
    pub fn path(&mut self, wanted: &str) -> Parsed<Span> {
        match self.word().len() {
            0 => self.quoted('`', wanted, "`busctl list` shows the names in the ICD"),
            length => Ok(self.take(length)),
        }
    }

    /// What is between two `quote`s on one line.
    pub fn quoted(&mut self, quote: char, wanted: &str, hint: &str) -> Parsed<Span> {
        let inside = self.rest().strip_prefix(quote).and_then(|rest| rest.split_once(quote));
        let (inside, _) = inside
            .filter(|(inside, _)| !inside.contains('\n'))
            .ok_or_else(|| self.unexpected(wanted, hint))?;
        Ok(self.take(inside.len() + 2).part(1..inside.len() + 1))
    }

    /// An expression or a duration.
    pub fn text(&mut self, wanted: &str) -> Parsed<Span> {
        let length = self.stretch(|before, rest| {
            rest.starts_with(',')
                || !before.ends_with(is_in_path) && ["for", "then"].contains(&leading(rest, is_in_path))
        });
        if length == 0 { Err(self.unexpected(wanted, "")) } else { Ok(self.take(length)) }
    }

    /// A verb, which may have commas within its words.
    pub fn verb(&mut self) -> Span {
        self.take(self.stretch(|_, rest| {
            rest.strip_prefix(',').is_some_and(|rest| rest.starts_with(char::is_whitespace))
        }))
    }

    /// The length of what comes before the statement `ends`, outside quotes and brackets.
    fn stretch(&self, ends: impl Fn(&str, &str) -> bool) -> usize {
        let (text, mut quotes, mut depth) = (self.rest(), Quotes::default(), 0usize);
        let end = text.char_indices().filter(|&(_, character)| quotes.is_plain(character)).find(
            |&(at, character)| {
                depth = if character == ')' {
                    depth.saturating_sub(1)
                } else {
                    depth + usize::from(character == '(')
                };
                let (before, rest) = text.split_at(at);
                match character {
                    ';' | '{' | '}' => true,
                    '\n' => OPENERS.contains(&leading(rest[1..].trim_start_matches([' ', '\t']), is_in_path)),
                    _ => depth == 0 && ends(before, rest),
                }
            },
        );
        text[..end.map_or(text.len(), |(at, _)| at)].trim_end().len()
    }

    /// After a mistake: goes past the end of the statement that began at `start`, with any block that it has.
    pub fn recover(&mut self, start: Self) {
        let failed_at = self.at;
        *self = start;
        let mut depth = 0;
        loop {
            let is_past = self.at >= failed_at && self.at > start.at;
            if self.rest().is_empty() || depth == 0 && is_past && OPENERS.contains(&self.word()) {
                return;
            }
            self.take(self.stretch(|_, _| false));
            if depth == 0 && self.at > start.at && self.rest().starts_with('}') {
                return;
            }
            if self.eat("{") {
                depth += 1;
            } else if self.eat("}") {
                depth = (depth - 1).max(0);
            } else if self.eat(";") && depth == 0 {
                return;
            }
        }
    }
}
