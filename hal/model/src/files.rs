//! The files of a model, and places in them.

use std::ops::Range;

use avbus_icd::Refusal;
use avbus_icd::file::{Problem, Source};

/// Some bytes of one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Span {
    pub file: usize,
    pub start: usize,
    pub end: usize,
}

impl Span {
    /// A part of it, counted from its start.
    pub fn part(self, range: Range<usize>) -> Self {
        Self { start: self.start + range.start, end: self.start + range.end, ..self }
    }

    pub fn through(self, last: Self) -> Self {
        Self { end: last.end, ..self }
    }
}

pub(crate) struct File {
    pub source: Source,
    /// Its text with spaces in place of comments, byte for byte.
    pub code: String,
    /// Each `include` line, and the file that it brings unless an earlier one did.
    pub includes: Vec<(Span, Option<usize>)>,
}

#[derive(Default)]
pub(crate) struct Files(pub Vec<File>);

impl Files {
    /// Returns its place.
    pub fn add(&mut self, source: Source) -> usize {
        self.0.push(File { code: without_comments(source.text()), source, includes: Vec::new() });
        self.0.len() - 1
    }

    pub fn text(&self, span: Span) -> &str {
        &self.0[span.file].code[span.start..span.end]
    }

    /// The same on one line.
    pub fn quote(&self, span: Span) -> String {
        self.text(span).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub fn problem(&self, span: Span, message: impl Into<String>, hint: impl Into<String>) -> Problem {
        self.0[span.file].source.problem(span.start..span.end, message, hint)
    }

    /// Points at the culprit, if that is to be found within `span`.
    pub fn refused(&self, span: Span, refusal: Refusal) -> Problem {
        let text = self.text(span);
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let found = refusal.culprit.as_deref().and_then(|culprit| {
            let mut places = text.match_indices(culprit).map(|(at, _)| at..at + culprit.len());
            let alone = |at: &Range<usize>| {
                !text[..at.start].ends_with(is_word) && !text[at.end..].starts_with(is_word)
            };
            places.clone().find(alone).or(places.next())
        });
        self.problem(found.map_or(span, |range| span.part(range)), "", "").with(refusal)
    }

    /// `file:line`.
    pub fn place(&self, span: Span) -> String {
        let Problem { file, line, .. } = self.problem(span, "", "");
        format!("{file}:{line}")
    }

    /// A file with those that it includes in their places, and with one change.
    pub fn edited(&self, file: usize, span: Span, replacement: &str) -> String {
        let File { source, includes, .. } = &self.0[file];
        let inlined = |&(line, inner): &(Span, Option<usize>)| {
            (line, inner.map(|inner| self.edited(inner, span, replacement) + "\n").unwrap_or_default())
        };
        let mut edits: Vec<_> = includes.iter().map(inlined).collect();
        edits.extend((span.file == file).then(|| (span, replacement.into())));
        edits.sort();
        let mut text = source.text().to_owned();
        edits.iter().rev().for_each(|(span, new)| text.replace_range(span.start..span.end, new));
        text
    }
}

/// Follows the quotes of a text, none of which goes past the end of its line.
#[derive(Default)]
pub(crate) struct Quotes(Option<char>);

impl Quotes {
    /// Takes the next character, and returns whether it is outside all quotes.
    pub fn is_plain(&mut self, character: char) -> bool {
        let was_open = self.0.is_some();
        self.0 = match self.0 {
            Some(quote) => Some(quote).filter(|_| character != quote && character != '\n'),
            None => "\"'`".contains(character).then_some(character),
        };
        self.0.is_none() && (!was_open || character == '\n')
    }
}

fn without_comments(text: &str) -> String {
    let (mut code, mut quotes, mut in_comment) =
        (String::with_capacity(text.len()), Quotes::default(), false);
    for (at, character) in text.char_indices() {
        in_comment = match in_comment {
            true => character != '\n' && character != '\r',
            false => quotes.is_plain(character) && (character == '#' || text[at..].starts_with("//")),
        };
        match in_comment || character == '\u{FEFF}' {
            true => code.extend(std::iter::repeat_n(' ', character.len_utf8())),
            false => code.push(character),
        }
    }
    code
}
