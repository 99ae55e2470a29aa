//! A text file, and problems that point into it.

use std::{fmt, fs::File, io::Read, ops::Range, path::Path};

use serde::Serialize;

use crate::{Reason, Refusal};

/// Ten times the ICD of a whole aircraft.
const MAX_BYTES: u64 = 128 << 20;
/// How much of a long line is shown on each side of a problem.
const EXCERPT_REACH: usize = 100;

/// Reads a file of up to 128 MiB.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, Refusal> {
    read_limited(path).map_err(|cause| Refusal::new(Reason::Unknown, format!("{} {cause}", path.display())))
}

fn read_limited(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot be read: {error}"))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(format!("is larger than the limit of {} MiB", MAX_BYTES >> 20));
    }
    Ok(bytes)
}

/// The text of a file, and its name for messages.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    text: String,
    line_starts: Vec<usize>,
}

impl Source {
    /// Takes text that is already in memory.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        let text = text.into();
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { name: name.into(), text, line_starts }
    }

    /// Reads a file of UTF-8, or of UTF-16 with a byte-order mark.
    pub fn read(path: &Path) -> Result<Self, Problems> {
        let name = path.display().to_string();
        let bytes = read_limited(path).map_err(|message| {
            Problems(vec![Problem { file: name.clone(), message, ..Problem::default() }])
        })?;
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        let source = Self::new(name, text);
        match source.text.find(char::REPLACEMENT_CHARACTER).filter(|_| malformed) {
            Some(at) => {
                Err(Problems(vec![source.problem(at..at, "this is not UTF-8", "save the file as UTF-8")]))
            }
            None => Ok(source),
        }
    }

    /// The name for messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// A problem with the bytes in `span`. An empty `hint` is none.
    pub fn problem(
        &self,
        span: Range<usize>,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Problem {
        let start = self.text.floor_char_boundary(span.start);
        let line = self.line_starts.partition_point(|&line_start| line_start <= start);
        let before = &self.text[self.line_starts[line - 1]..start];
        let after = self.text[start..].chars().take_while(|&c| c != '\n' && c != '\r').take(EXCERPT_REACH);
        let column = before.chars().count();
        let lead = column.min(EXCERPT_REACH);
        let shown = before.chars().skip(column - lead).chain(after.clone());
        let width = self.text.get(start..span.end).map_or(0, |text| text.chars().zip(after).count());
        Problem {
            file: self.name.clone(),
            line,
            column: column + 1,
            message: message.into(),
            hint: Some(hint.into()).filter(|hint| !hint.is_empty()),
            excerpt: shown.map(|c| if c.is_control() { ' ' } else { c }).collect(),
            underline: lead..lead + width.max(1),
        }
    }
}

/// One thing that is wrong in a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// The file's name.
    pub file: String,
    /// The line, from 1; 0 where the file could not be read.
    pub line: usize,
    /// The character in the line, from 1.
    pub column: usize,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub hint: Option<String>,
    #[serde(skip)]
    excerpt: String,
    #[serde(skip)]
    underline: Range<usize>,
}

impl Problem {
    /// The same place, with what `refusal` says.
    #[must_use]
    pub fn with(&self, refusal: Refusal) -> Self {
        Self { message: refusal.message, hint: refusal.hint, ..self.clone() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, line, column, message, hint, excerpt, underline } = self;
        if *line == 0 {
            return write!(f, "{file} {message}");
        }
        writeln!(f, "{file}:{line}:{column}: {message}\n  | {excerpt}")?;
        write!(f, "  | {}{}", " ".repeat(underline.start), "^".repeat(underline.len()))?;
        hint.iter().try_for_each(|hint| write!(f, "\n  hint: {hint}"))
    }
}

/// Everything that is wrong in some files, in order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
pub struct Problems(pub Vec<Problem>);

impl Problems {
    /// Fails if there is any problem.
    pub fn check(problems: Vec<Problem>) -> Result<(), Self> {
        if problems.is_empty() { Ok(()) } else { Err(Self(problems)) }
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0[..] {
            [only] => only.fmt(f),
            all => {
                write!(f, "{} problems", all.len())?;
                all.iter().try_for_each(|problem| write!(f, "\n\n{problem}"))
            }
        }
    }
}
