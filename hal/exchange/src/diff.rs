//! What changed between two revisions of an ICD, by what they mean rather than how they are written.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use avbus_icd::{Element, Icd, Kind, LinkId, MessageId, ParamId, Value};
use serde::Serialize;

use crate::column::Column;
use crate::settings::{self, Entry, Setting, Settings};

/// What happened to an element.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case", tag = "change")]
pub enum ChangeKind {
    /// It is new, with all that it holds.
    Added,
    /// It is gone, with all that it held.
    Removed,
    /// It has another name, and the same settings.
    Renamed {
        /// The name that it had.
        from: String,
    },
    /// Some of its settings differ.
    Changed {
        /// Those settings.
        settings: Vec<Difference>,
    },
}

/// One setting that differs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    /// The name of its column in an exported table.
    pub key: &'static str,
    /// What it was, if anything.
    pub old: Option<Value>,
    /// What it is, if anything.
    pub new: Option<Value>,
}

/// One element that differs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    /// Its path in the new revision, or in the old one if it is gone.
    pub path: String,
    /// Its level.
    pub element: Kind,
    /// What happened to it.
    #[serde(flatten)]
    pub kind: ChangeKind,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (path, noun) = (&self.path, self.element.noun());
        match &self.kind {
            ChangeKind::Added => write!(f, "+ {path}: new {noun}"),
            ChangeKind::Removed => write!(f, "- {path}: {noun} removed"),
            ChangeKind::Renamed { from } => write!(f, "~ {path}: renamed from {from}"),
            ChangeKind::Changed { settings } => {
                let shown = |value: &Option<Value>| value.as_ref().map_or("(none)".into(), Value::to_string);
                let each =
                    settings.iter().map(|d| format!("{} {} -> {}", d.key, shown(&d.old), shown(&d.new)));
                write!(f, "~ {path}: {}", Vec::from_iter(each).join(", "))
            }
        }
    }
}

/// Everything that differs from `old` to `new`. The order of elements plays no part.
pub fn diff(old: &Icd, new: &Icd) -> Vec<Change> {
    let suts = |icd: &Icd| Vec::from_iter((0..icd.suts().len()).map(Element::Sut));
    let mut comparison = Comparison { old, new, changes: Vec::new() };
    comparison.siblings(suts(old), suts(new));
    comparison.changes
}

struct Comparison<'a> {
    old: &'a Icd,
    new: &'a Icd,
    changes: Vec<Change>,
}

impl Comparison<'_> {
    fn note(&mut self, icd: &Icd, element: Element, kind: ChangeKind) {
        self.changes.push(Change { path: icd.path(element), element: element.kind(), kind });
    }

    fn siblings(&mut self, before: Vec<Element>, after: Vec<Element>) {
        let (old, new) = (self.old, self.new);
        let mut unmatched: HashMap<_, _> =
            before.iter().map(|&element| (old.name(element), element)).collect();
        let pairs =
            Vec::from_iter(after.iter().map(|&element| (unmatched.remove(new.name(element)), element)));

        // An element was renamed if it is the only one that went, and the only one that came, with its settings.
        let mut alike = HashMap::<_, [Vec<Element>; 2]>::new();
        for &gone in unmatched.values() {
            alike.entry(identity(old, gone)).or_default()[0].push(gone);
        }
        for &(_, come) in pairs.iter().filter(|(same_name, _)| same_name.is_none()) {
            alike.entry(identity(new, come)).or_default()[1].push(come);
        }
        let sole = alike.into_values().filter(|sides| sides.iter().all(|side| side.len() == 1));
        let renamed: HashMap<_, _> = sole.map(|[gone, come]| (come[0], gone[0])).collect();
        renamed.values().for_each(|&gone| _ = unmatched.remove(old.name(gone)));

        for gone in before.into_iter().filter(|&element| unmatched.contains_key(old.name(element))) {
            self.note(old, gone, ChangeKind::Removed);
        }
        for (same_name, element) in pairs {
            let Some(was) = same_name.or(renamed.get(&element).copied()) else {
                self.note(new, element, ChangeKind::Added);
                continue;
            };
            if same_name.is_none() {
                self.note(new, element, ChangeKind::Renamed { from: old.name(was).into() });
            }
            let settings = differences(settings_of(old, was), settings_of(new, element));
            if !settings.is_empty() {
                self.note(new, element, ChangeKind::Changed { settings });
            }
            self.siblings(old.children(was), new.children(element));
        }
    }
}

fn settings_of(icd: &Icd, element: Element) -> Settings {
    match element {
        Element::Sut(_) => Settings::default(),
        Element::Bus(bus) => settings::of_bus(&icd[bus]),
        Element::Link(LinkId(bus, link)) => settings::of_link(&icd[bus], link),
        Element::Message(MessageId(bus, message)) => settings::of_message(&icd[bus], message),
        Element::Param(id @ ParamId(MessageId(bus, _), _)) => settings::of_param(&icd[bus], &icd[id]),
    }
}

/// Its settings as one text. Many buses have the same, so a bus is known by its messages too.
fn identity(icd: &Icd, element: Element) -> String {
    let settings = settings_of(icd, element).0.into_iter().map(|setting| (setting.column, setting.entry));
    let within = if let Element::Bus(_) = element { icd.children(element) } else { Vec::new() };
    let mut names = Vec::from_iter(within.into_iter().map(|child| icd.name(child)));
    names.sort_unstable();
    format!("{:?}", (element.kind(), Vec::from_iter(settings), names))
}

fn differences(old: Settings, new: Settings) -> Vec<Difference> {
    let mut columns = BTreeMap::<Column, [Option<Setting>; 2]>::new();
    for (side, settings) in [old, new].into_iter().enumerate() {
        for setting in settings.0 {
            let column = setting.column;
            columns.entry(column).or_default()[side] = Some(setting);
        }
    }
    let differing = columns.into_iter().filter_map(|(column, sides)| {
        // A default that moves with another setting, as a timeout does with its period, is no news.
        let is_stated = sides.iter().flatten().any(|setting| !setting.is_default);
        let [old, new] = sides.map(|side| {
            side.map(|setting| match setting.entry {
                Entry::Value(value) => value,
                Entry::Spelled(text) => Value::Text(text),
            })
        });
        let key = if column == Column::WordBits { Column::Bits } else { column }.name();
        (is_stated && old != new).then_some(Difference { key, old, new })
    });
    differing.collect()
}
