//! The parameter files of NI VeriStand's custom devices. They describe a test rig, so what they send goes to the SUT.

mod arinc429;
mod arinc664;

use std::collections::HashSet;

use avbus_icd::file::cell::shown;
use roxmltree::{Document, Node, NodeId};

use super::cell::{Cell, Record};
use super::draft::{Draft, Scope};
use super::heading::{Style, Unit};
use super::remark::{ImportError, Log, Mistake, Place, wrong};
use crate::column::Column;
use crate::text;

/// Bits and bytes count from 0, and a field includes its sign.
const STYLE: Style =
    Style { unit: None, radix: Some(10), first: Some(0), sign_counted: Some(true), in_container: Some(true) };
/// The vendor's files are six deep, and the parser needs stack for each level.
const MAX_DEPTH: usize = 100;

pub(super) fn read(text: &str, draft: &mut Draft<'_>, log: &mut Log) -> Result<(), ImportError> {
    log.has_lines = true;
    let text = text.trim_end();
    let start = text.len() - text.trim_start().len();
    if depth(text) > MAX_DEPTH {
        return Err(
            log.fail(Place::default(), wrong("this XML is nested too deep", "it is no parameter file"))
        );
    }
    let document = Document::parse(&text[start..]).map_err(|error| {
        let place =
            Place { row: error.pos().row + text[..start].matches('\n').count() as u32, ..Place::default() };
        log.fail(place, wrong(format!("this is not well-formed XML: {error}"), "mend it in an editor"))
    })?;
    let line_ends = text.match_indices('\n').map(|(at, _)| at.saturating_sub(start)).collect();
    let mut reader = Reader { draft, log, line_ends, used: HashSet::new(), skipped: HashSet::new() };
    let root = document.root_element();
    match &*root.tag_name().name().to_lowercase() {
        "parameters" => arinc429::read(&mut reader, root),
        "board" => arinc664::read(&mut reader, root),
        other => {
            let hint = "NI VeriStand's parameter files start with <parameters> for ARINC 429, or <Board> for ARINC 664";
            let refusal = wrong(format!("XML that starts with {} cannot be imported", shown(other)), hint);
            let place = reader.place(root);
            return Err(reader.log.fail(place, refusal));
        }
    }
    reader.list_unused(root);
    Ok(())
}

fn depth(text: &str) -> usize {
    let tags = text.split('<').skip(1).filter(|tag| !tag.starts_with(['!', '?']));
    let step = |depth: &mut usize, tag: &str| {
        let is_empty = tag.split_once('>').is_some_and(|(inside, _)| inside.ends_with('/'));
        *depth = if tag.starts_with('/') { depth.saturating_sub(1) } else { *depth + usize::from(!is_empty) };
        Some(*depth)
    };
    tags.scan(0, step).max().unwrap_or(0)
}

struct Reader<'r, 'm> {
    draft: &'r mut Draft<'m>,
    log: &'r mut Log,
    line_ends: Vec<usize>,
    /// The elements that were read, and the attributes by their place in one.
    used: HashSet<(NodeId, Option<usize>)>,
    /// The elements that have a note of their own.
    skipped: HashSet<NodeId>,
}

/// The cells that some elements give.
type Cells = Vec<Cell<'static>>;

impl Reader<'_, '_> {
    fn place(&self, node: Node<'_, '_>) -> Place {
        Place {
            row: 1 + self.line_ends.partition_point(|&end| end < node.range().start) as u32,
            ..Place::default()
        }
    }

    fn children<'a, 'i>(&mut self, node: Node<'a, 'i>, names: &[&str]) -> Vec<Node<'a, 'i>> {
        let is_wanted = |child: &Node<'_, '_>| {
            names.iter().any(|name| name.eq_ignore_ascii_case(child.tag_name().name()))
        };
        let children = Vec::from_iter(node.children().filter(is_wanted));
        self.used.extend(children.iter().map(|child| (child.id(), None)));
        children
    }

    fn made(&self, node: Node<'_, '_>, column: Column, text: impl ToString) -> Cell<'static> {
        Cell { column, text: text.to_string().into(), style: STYLE, place: self.place(node) }
    }

    /// What each attribute or child called `name` says, as a cell of `column`.
    fn all(&mut self, node: Node<'_, '_>, name: &str, column: Column) -> Cells {
        let attribute =
            node.attributes().enumerate().find(|(_, attribute)| attribute.name().eq_ignore_ascii_case(name));
        self.used.extend(attribute.map(|(at, _)| (node.id(), Some(at))));
        let inner = |child: Node<'_, '_>| {
            child.children().filter(Node::is_text).filter_map(|text| text.text()).collect()
        };
        let children = self.children(node, &[name]).into_iter().map(|child| (child, inner(child)));
        let found = attribute
            .map(|(_, attribute)| (node, String::from(attribute.value())))
            .into_iter()
            .chain(children);
        let is_text = matches!(column, Column::Param | Column::Message | Column::Unit);
        let cell = |(node, text): (_, String)| {
            self.made(node, column, if is_text { text::to_cell(text.trim()) } else { text.trim().into() })
        };
        found.filter(|(_, text)| !text.trim().is_empty()).map(cell).collect()
    }

    fn one(&mut self, node: Node<'_, '_>, name: &str, column: Column) -> Option<Cell<'static>> {
        let mut cells = self.all(node, name, column).into_iter();
        let first = cells.next();
        if let Some(second) = cells.next() {
            self.log.add(second.place.refuses(wrong(format!("<{name}> is given twice"), "remove one")));
        }
        first
    }

    fn required(&mut self, node: Node<'_, '_>, name: &str, column: Column) -> Result<Cell<'static>, Mistake> {
        let missing = || wrong(format!("<{}> has no {name}", node.tag_name().name()), "add it");
        self.one(node, name, column).ok_or_else(|| self.place(node).refuses(missing()))
    }

    fn whole(&mut self, node: Node<'_, '_>, name: &str) -> Result<Option<i128>, Mistake> {
        self.one(node, name, Column::Size).map(|cell| cell.whole()).transpose()
    }

    /// The same in lower case, for one of some fixed words.
    fn word(
        &mut self,
        node: Node<'_, '_>,
        name: &str,
        known: &[&'static str],
    ) -> Result<Option<&'static str>, Mistake> {
        let Some(cell) = self.one(node, name, Column::Type) else { return Ok(None) };
        let word = known.iter().find(|word| word.eq_ignore_ascii_case(&cell.text));
        word.map(|&word| Some(word)).ok_or_else(|| {
            cell.is_not(&format!("a known {name}"), format!("it is one of {}", known.join(", ")))
        })
    }

    /// A time in `unit`s. The vendor's 0 says that there is none.
    fn time(&mut self, node: Node<'_, '_>, name: &str, column: Column, unit: u64) -> Option<Cell<'static>> {
        let cell = self.one(node, name, column).filter(|cell| cell.number().ok() != Some(0.0))?;
        Some(Cell { style: Style { unit: Some(Unit::Time(unit)), ..STYLE }, ..cell })
    }

    /// A parameter's scale, offset and unit.
    fn scaling(&mut self, node: Node<'_, '_>) -> Cells {
        let names = [("scale", Column::Resolution), ("offset", Column::Offset), ("unit", Column::Unit)];
        names.into_iter().filter_map(|(name, column)| self.one(node, name, column)).collect()
    }

    /// Zero is the ICD's own default, and the vendor's files have it even where the field cannot hold it.
    fn defaults(&mut self, node: Node<'_, '_>) -> Vec<Option<Cell<'static>>> {
        let cells = self.all(node, "defaultValue", Column::Default).into_iter();
        cells.map(|cell| Some(cell).filter(|cell| cell.number().ok() != Some(0.0))).collect()
    }

    fn skip(&mut self, node: Node<'_, '_>, why: &str) {
        let names = node.descendants().filter(|inner| inner.tag_name().name().eq_ignore_ascii_case("name"));
        let names = Vec::from_iter(names.filter_map(|name| name.text()).map(shown)).join(", ");
        let what = if names.is_empty() { format!("<{}>", node.tag_name().name()) } else { names };
        self.log.note(self.place(node), format!("not imported, since {why}: {what}"));
        self.skipped.insert(node.id());
    }

    fn add(&mut self, node: Node<'_, '_>, cells: impl IntoIterator<Item = Cell<'static>>) {
        let record = Record { place: self.place(node), cells: cells.into_iter().collect() };
        self.draft.add(record, &mut Scope::new("", vec![Column::Bus]), self.log);
    }

    fn attempt(&mut self, node: Node<'_, '_>, read: impl FnOnce(&mut Self) -> Result<(), Mistake>) {
        if let Err(mistake) = read(self) {
            self.log.add(mistake);
            self.skipped.insert(node.id());
        }
    }

    fn list_unused(&mut self, node: Node<'_, '_>) {
        let (place, tag) = (self.place(node), node.tag_name().name());
        for (at, attribute) in
            node.attributes().enumerate().filter(|(_, attribute)| attribute.namespace().is_none())
        {
            if !self.used.contains(&(node.id(), Some(at))) {
                self.log.note_once(
                    place,
                    format!("not imported, here and below: {} of <{tag}>", attribute.name()),
                );
            }
        }
        for child in Vec::from_iter(
            node.children().filter(|child| child.is_element() && !self.skipped.contains(&child.id())),
        ) {
            if self.used.contains(&(child.id(), None)) {
                self.list_unused(child);
            } else {
                let message =
                    format!("not imported, here and below: <{}> in <{tag}>", child.tag_name().name());
                self.log.note_once(self.place(child), message);
            }
        }
    }
}
