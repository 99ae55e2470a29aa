//! Typed access to a TOML file that notes each problem and carries on, so that users see them all at once.

use std::{cell::RefCell, fmt::Display, ops::Range, ops::RangeInclusive, str::FromStr};

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Problem, Problems, Source};
use crate::{Nanos, Refusal, Value, suggest, time};

/// The version of every TOML file that this release reads.
const FORMAT: i128 = 1;
/// After this many problems, more would not be read.
const MAX_PROBLEMS: usize = 10_000;

/// How many characters on each side of a syntax error are searched for its cause.
const NEAR: usize = 100;

struct Notes<'a> {
    source: &'a Source,
    problems: RefCell<Vec<Problem>>,
}

impl Notes<'_> {
    fn add(&self, span: Range<usize>, message: impl Into<String>, hint: impl Into<String>) {
        let mut problems = self.problems.borrow_mut();
        match problems.len() {
            ..MAX_PROBLEMS => problems.push(self.source.problem(span, message, hint)),
            MAX_PROBLEMS => {
                problems.push(self.source.problem(span, "too many problems; the rest are not shown", ""))
            }
            _ => {}
        }
    }
}

/// Parses `source`, checks its `format`, and lets `read` take what it needs from the top table.
pub fn read_toml<T>(source: &Source, read: impl FnOnce(Table<'_>) -> T) -> Result<T, Problems> {
    let notes = Notes { source, problems: RefCell::default() };
    let (root, errors) = DeTable::parse_recoverable(source.text());
    for error in errors {
        let span = error.span().unwrap_or_default();
        notes.add(span.clone(), error.message(), syntax_hint(source.text(), span.start));
    }
    let table = Table { name: "this file", place: (0, 0), entries: root.get_ref(), notes: &notes };
    // What was recovered from broken syntax would only give problems that are not there.
    let readable = notes.problems.borrow().is_empty() && table.has_known_format();
    let result = readable.then(|| read(table));

    let mut problems = notes.problems.take();
    problems.sort_by(|a, b| (a.line, a.column, &a.message).cmp(&(b.line, b.column, &b.message)));
    problems
        .dedup_by(|a, b| (a.line, a.column) == (b.line, b.column) && (!readable || a.message == b.message));
    result.filter(|_| problems.is_empty()).ok_or(Problems(problems))
}

/// What a word processor or another system leaves in a file is hard to see.
fn syntax_hint(text: &str, at: usize) -> &'static str {
    let (before, after) = text.split_at(text.floor_char_boundary(at));
    let before = before.chars().rev().take(NEAR).take_while(|&c| c != '\n');
    let near: String = before.chain(after.chars().take(NEAR).take_while(|&c| c != '\n')).collect();
    if near.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
        "this line has a no-break space or the like; type a plain one"
    } else if near.contains(['\u{201c}', '\u{201d}', '\u{201e}']) {
        "this line has curly quotes; type straight ones"
    } else if near.trim_end().contains('\r') {
        "save the file with LF or CRLF line ends"
    } else {
        "the file must be TOML; text needs quotes"
    }
}

/// A TOML table.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    name: &'a str,
    place: (usize, usize),
    pub(crate) entries: &'a DeTable<'a>,
    notes: &'a Notes<'a>,
}

impl<'a> Table<'a> {
    /// The key under which it stands.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// Notes a problem with the table as a whole.
    pub fn problem(&self, message: impl Into<String>, hint: impl Into<String>) {
        self.notes.add(self.place.0..self.place.1, message, hint);
    }

    /// Notes a problem at the first of `keys` that is there, or else with the whole table.
    pub fn problem_at(&self, keys: &[&str], message: impl Into<String>, hint: impl Into<String>) {
        match keys.iter().find_map(|key| self.get(key)) {
            Some(item) => item.problem(message, hint),
            None => self.problem(message, hint),
        }
    }

    /// Notes every key that is in none of the `groups`.
    pub fn allow(&self, groups: &[&[&str]]) {
        let known = || groups.iter().flat_map(|group| group.iter().copied());
        for item in self.items().filter(|item| !known().any(|key| key == item.key)) {
            item.key_problem(format!("unknown key `{}`", item.key), suggest(item.key, known()));
        }
    }

    /// Every entry, in the file's order.
    pub fn items(&self) -> impl Iterator<Item = Item<'a>> + use<'a> {
        let table = *self;
        self.entries.iter().map(move |(key, value)| table.item(key, value))
    }

    /// The entry under `key`.
    pub fn get(&self, key: &str) -> Option<Item<'a>> {
        self.entries.get_key_value(key).map(|(key, value)| self.item(key, value))
    }

    /// The entry under `key`. Its absence is a problem, whose hint shows `example` as the value.
    pub fn require(&self, key: &str, example: &str) -> Option<Item<'a>> {
        let item = self.get(key);
        if item.is_none() {
            self.problem(format!("{} needs `{key}`", self.name), format!("add it, as in {key} = {example}"));
        }
        item
    }

    /// The tables within the table under `key`, whose names must be fit for a path.
    pub fn named_tables(&self, key: &str) -> Vec<Table<'a>> {
        let items = self.get(key).and_then(|item| item.table()).into_iter().flat_map(|table| table.items());
        items
            .inspect(|item| {
                if let Some(message) = name_problem(item.key) {
                    item.key_problem(message, NAME_HINT);
                }
            })
            .filter_map(|item| item.table())
            .collect()
    }

    /// The same place in the file with other contents.
    pub(crate) fn with_entries<'b>(&self, entries: &'b DeTable<'b>) -> Table<'b>
    where
        'a: 'b,
    {
        Table { name: self.name, place: self.place, entries, notes: self.notes }
    }

    fn item(&self, key: &'a Spanned<std::borrow::Cow<'a, str>>, value: &'a Spanned<DeValue<'a>>) -> Item<'a> {
        Item { key: key.get_ref(), key_place: (key.span().start, key.span().end), value, notes: self.notes }
    }

    fn has_known_format(&self) -> bool {
        let Some(item) = self.require("format", "1") else { return true };
        let other = item.integer(0..=i128::MAX).filter(|&format| format != FORMAT);
        if let Some(format) = other {
            item.problem(format!("format {format} is unknown"), format!("this avbus reads format {FORMAT}"));
        }
        other.is_none()
    }
}

const NAME_HINT: &str = "a name has 1 to 200 characters, and none of / : * ? = or `";

fn name_problem(name: &str) -> Option<String> {
    let unfit = |c: char| c.is_control() || "/:*?=`".contains(c);
    (name.is_empty() || name.chars().count() > 200 || name.contains(unfit))
        .then(|| format!("\"{}\" cannot be part of a path", name.escape_debug()))
}

/// One value. Each way of reading it gives `None` and notes a problem if the value does not suit.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    key: &'a str,
    key_place: (usize, usize),
    value: &'a Spanned<DeValue<'a>>,
    notes: &'a Notes<'a>,
}

impl<'a> Item<'a> {
    /// The key under which it stands.
    pub fn key(&self) -> &'a str {
        self.key
    }

    /// Notes a problem with the value.
    pub fn problem(&self, message: impl Into<String>, hint: impl Into<String>) {
        self.notes.add(self.value.span(), message, hint);
    }

    /// Notes a problem with the key.
    pub fn key_problem(&self, message: impl Into<String>, hint: impl Into<String>) {
        self.notes.add(self.key_place.0..self.key_place.1, message, hint);
    }

    /// Turns a refusal into a problem with the value.
    pub fn accept<T>(&self, result: Result<T, Refusal>) -> Option<T> {
        result.map_err(|refusal| self.problem(refusal.message, refusal.hint.unwrap_or_default())).ok()
    }

    /// A problem that points at the value, for a fault that shows only after the file was read.
    pub fn place(&self) -> Problem {
        self.notes.source.problem(self.value.span(), "", "")
    }

    fn expect<T>(&self, found: Option<T>, what: impl Display, hint: &str) -> Option<T> {
        if found.is_none() {
            self.problem(format!("`{}` must be {what}", self.key), hint);
        }
        found
    }

    /// Whether it is a string.
    pub fn is_text(&self) -> bool {
        self.value.get_ref().is_str()
    }

    /// A string.
    pub fn text(&self) -> Option<&'a str> {
        self.expect(self.value.get_ref().as_str(), "a string", "put it in double quotes")
    }

    /// A string that is fit to be a segment of a path.
    pub fn name(&self) -> Option<&'a str> {
        let name = self.text()?;
        name_problem(name).map(|message| self.problem(message, NAME_HINT)).is_none().then_some(name)
    }

    /// A string that parses as a `T`, which `example` shows.
    pub fn parse<T: FromStr>(&self, what: &str, example: &str) -> Option<T> {
        let parsed = self.value.get_ref().as_str().and_then(|text| text.trim().parse().ok());
        self.expect(parsed, what, &format!("write it in quotes, as in {} = {example}", self.key))
    }

    /// One of some words, in any letter case.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Option<T> {
        let text = self.text()?;
        let chosen = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(text.trim()));
        if chosen.is_none() {
            let words = choices.iter().map(|&(word, _)| word);
            self.problem(format!("`{}` cannot be \"{text}\"", self.key), suggest(text, words));
        }
        chosen.map(|&(_, choice)| choice)
    }

    /// `true` or `false`.
    pub fn flag(&self) -> Option<bool> {
        self.expect(self.value.get_ref().as_bool(), "true or false", "write it without quotes")
    }

    fn plain_value(&self) -> Option<Value> {
        match self.value.get_ref() {
            DeValue::Boolean(flag) => Some(Value::Bool(*flag)),
            DeValue::Integer(whole) => {
                i128::from_str_radix(whole.as_str(), whole.radix()).ok().map(Value::Int)
            }
            DeValue::Float(real) => {
                real.as_str().parse().ok().filter(|r: &f64| r.is_finite()).map(Value::Float)
            }
            DeValue::String(text) => Some(Value::Text(text.to_string())),
            _ => None,
        }
    }

    /// A boolean, a number or a string.
    pub fn value(&self) -> Option<Value> {
        self.expect(self.plain_value(), "a finite number, a string, true or false", "write one plain value")
    }

    /// A finite number.
    pub fn number(&self) -> Option<f64> {
        let number = self.plain_value().and_then(|value| value.as_f64());
        self.expect(number, "a finite number", "write it without quotes, as in 0.5")
    }

    /// A whole number within `range`.
    pub fn integer<T: TryFrom<i128> + PartialOrd + Display>(&self, range: RangeInclusive<T>) -> Option<T> {
        let Some(Value::Int(whole)) = self.plain_value() else {
            return self.expect(None, "a whole number", "write it without quotes or a decimal point");
        };
        let fitting = T::try_from(whole).ok().filter(|number| range.contains(number));
        if fitting.is_none() {
            let hint = format!("it can be {} to {}", range.start(), range.end());
            self.problem(format!("{whole} is out of range for `{}`", self.key), hint);
        }
        fitting
    }

    /// A duration with its unit.
    pub fn duration(&self) -> Option<Nanos> {
        let hint = "write it in quotes with its unit, as in \"32ms\"";
        self.accept(time::parse(self.expect(self.value.get_ref().as_str(), "a duration", hint)?))
    }

    /// The entries of an array.
    pub fn list(&self) -> Option<Vec<Self>> {
        let array = self.expect(self.value.get_ref().as_array(), "a list", "put it in square brackets")?;
        Some(array.iter().map(|value| Self { value, ..*self }).collect())
    }

    /// Two whole numbers within `range`, in the order that `shape` shows.
    pub fn pair<T>(&self, range: RangeInclusive<T>, shape: &str) -> Option<[T; 2]>
    where
        T: TryFrom<i128> + PartialOrd + Display + Clone,
    {
        let two = self.value.get_ref().as_array().and_then(|array| <&[_; 2]>::try_from(&array[..]).ok());
        let two = self.expect(two, "two whole numbers", &format!("write {} = {shape}", self.key))?;
        let [first, second] = two.each_ref().map(|value| Self { value, ..*self }.integer(range.clone()));
        Some([first?, second?])
    }

    /// A table.
    pub fn table(&self) -> Option<Table<'a>> {
        let entries = self.expect(self.value.get_ref().as_table(), "a table", "write { key = value, … }")?;
        Some(Table { name: self.key, place: self.key_place, entries, notes: self.notes })
    }
}
