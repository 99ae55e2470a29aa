//! Typed access to an XML file, with problems that point into it.

use std::fmt::Display;
use std::net::Ipv4Addr;
use std::ops::{Range, RangeInclusive};

use avbus_icd::file::{Problem, Source};
use avbus_icd::suggest;
use roxmltree::{Attribute, Document, Node};

pub(super) type Read<T> = Result<T, Box<Problem>>;

/// An ECIC is seven deep, and the parser takes stack for each level.
const MAX_DEPTH: usize = 64;

/// Parses `source`, and lets `read` take what it needs from the root.
pub(super) fn read_xml<T>(source: &Source, read: impl FnOnce(Element<'_>) -> Read<T>) -> Read<T> {
    let text = source.text().trim_start();
    let skipped = source.text().len() - text.len();
    if let Some(at) = too_deep(text).map(|at| skipped + at) {
        return Err(source.problem(at..at, "this is nested too deep for an ECIC", "").into());
    }
    let document = Document::parse(text).map_err(|error| {
        let (row, column) = (error.pos().row as usize - 1, error.pos().col as usize - 1);
        let line: usize = text.split_inclusive('\n').take(row).map(str::len).sum();
        let at = skipped + line + text[line..].chars().take(column).map(char::len_utf8).sum::<usize>();
        source.problem(at..at, format!("this is not well-formed XML: {error}"), "")
    })?;
    read(Element { node: document.root_element(), source, skipped })
}

/// Where the tag is that passes the limit.
fn too_deep(text: &str) -> Option<usize> {
    let mut depth = 0usize;
    text.match_indices(['<', '>']).map(|(at, _)| at).find(|&at| {
        match (&text.as_bytes()[..at], &text.as_bytes()[at..]) {
            (_, [b'<', b'/', ..]) | ([.., b'/'], [b'>', ..]) => depth = depth.saturating_sub(1),
            (_, [b'<', b'!' | b'?', ..] | [b'>', ..]) => {}
            _ => depth += 1,
        }
        depth > MAX_DEPTH
    })
}

#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    node: Node<'a, 'a>,
    source: &'a Source,
    /// The blanks before the text that was parsed.
    skipped: usize,
}

impl<'a> Element<'a> {
    pub fn name(&self) -> &'a str {
        self.node.tag_name().name()
    }

    fn problem_at(&self, span: Range<usize>, message: String, hint: &str) -> Box<Problem> {
        self.source.problem(self.skipped + span.start..self.skipped + span.end, message, hint).into()
    }

    pub fn problem(&self, message: impl Into<String>, hint: &str) -> Box<Problem> {
        let start = self.node.range().start + 1;
        self.problem_at(start..start + self.name().len(), message.into(), hint)
    }

    /// Refuses any other attribute or child. Each list is of names with spaces between them.
    pub fn allow(self, attributes: &str, children: &str) -> Read<Self> {
        let is_in = |names: &str, name| names.split_whitespace().any(|known| known == name);
        let mut own = self.node.attributes().filter(|attribute| attribute.namespace().is_none());
        if let Some(unknown) = own.find(|attribute| !is_in(attributes, attribute.name())) {
            let message = format!("{} has no attribute `{}`", self.name(), unknown.name());
            let hint = suggest(unknown.name(), attributes.split_whitespace());
            return Err(self.problem_at(unknown.range(), message, &hint));
        }
        match self.children().find(|child| !is_in(children, child.name())) {
            Some(unknown) => Err(unknown.problem(
                format!("{} has no element `{}`", self.name(), unknown.name()),
                &suggest(unknown.name(), children.split_whitespace()),
            )),
            None => Ok(self),
        }
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.node.children().filter(Node::is_element).map(move |node| Self { node, ..self })
    }

    pub fn child(self, name: &str) -> Read<Option<Self>> {
        let mut named = self.children().filter(|child| child.name() == name);
        match (named.next(), named.next()) {
            (_, Some(second)) => Err(second.problem(format!("{} has two {name}", self.name()), "remove one")),
            (only, _) => Ok(only),
        }
    }

    pub fn require_child(self, name: &str) -> Read<Self> {
        self.child(name)?.ok_or_else(|| self.problem(format!("{} needs the element {name}", self.name()), ""))
    }

    /// An attribute that is blank is as good as absent.
    fn attribute(&self, name: &str) -> Option<Attribute<'a, 'a>> {
        self.node.attribute_node(name).filter(|attribute| !attribute.value().trim().is_empty())
    }

    pub fn text(&self, name: &str) -> &'a str {
        self.attribute(name).map_or("", |attribute| attribute.value().trim())
    }

    /// The attribute as `parse` reads it, which takes what `wanted` says; or else the `default`, if it has one.
    pub fn value<T>(
        &self,
        name: &str,
        default: Option<T>,
        wanted: impl FnOnce() -> String,
        parse: impl FnOnce(&'a str) -> Option<T>,
    ) -> Read<T> {
        match self.attribute(name) {
            None => default.ok_or_else(|| self.problem(format!("{} needs `{name}`", self.name()), &wanted())),
            Some(attribute) => parse(attribute.value().trim()).ok_or_else(|| {
                let message = format!("`{name}` cannot be \"{}\"", attribute.value().escape_debug());
                self.problem_at(attribute.range(), message, &wanted())
            }),
        }
    }

    pub fn require_text(&self, name: &str) -> Read<&'a str> {
        self.value(name, None, String::new, Some)
    }

    pub fn number<T>(&self, name: &str, default: Option<T>, range: RangeInclusive<T>) -> Read<T>
    where
        T: std::str::FromStr + PartialOrd + Display,
    {
        let wanted = || format!("it is a whole number from {} to {}", range.start(), range.end());
        self.value(name, default, wanted, |text| text.parse().ok().filter(|number| range.contains(number)))
    }

    /// One of some words, in any letter case.
    pub fn choice<T: Copy>(&self, name: &str, default: Option<T>, choices: &[(&str, T)]) -> Read<T> {
        let wanted =
            || format!("choose from {}", Vec::from_iter(choices.iter().map(|pair| pair.0)).join(", "));
        self.value(name, default, wanted, |text| {
            choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(text)).map(|&(_, choice)| choice)
        })
    }

    pub fn flag(&self, name: &str, default: bool) -> Read<bool> {
        self.choice(name, Some(default), &[("Yes", true), ("No", false)])
    }

    /// The schema lets its numbers have leading zeros.
    pub fn address(&self, name: &str, default: Option<Ipv4Addr>) -> Read<Ipv4Addr> {
        let parse = |text: &str| {
            let octets: Option<Vec<u8>> = text.split('.').map(|octet| octet.parse().ok()).collect();
            <[u8; 4]>::try_from(octets?).ok().map(Ipv4Addr::from)
        };
        self.value(name, default, || "it is an IPv4 address, such as 192.168.1.10".into(), parse)
    }
}
