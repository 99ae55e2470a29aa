//! The source of the tree: a struct for the SUT, for each bus and for each message, with a field for each child.
//!
//! The compiler's time goes by the number of items and expressions, so a parameter is one field, one call that cannot
//! fail and one line in a string of paths. Each struct is behind an `avbus::typed::Branch`, so machine code is made
//! only for those that a test uses.

use std::collections::{BTreeMap, HashMap};

use avbus_icd::file::Source;
use avbus_icd::{BusId, Direction, Element, Icd, MessageId};

use crate::docs;
use crate::names::{Case, fold, identifiers};
use crate::values::{Enums, is_enumerated, standard_type};

/// The generated module's contents. `faults` has the type that adds each bus type's faults to a handle.
pub(crate) fn write(icd: &Icd, file: &Source, faults: HashMap<&str, &str>) -> String {
    let mut writer =
        Writer { icd, faults, paths: String::new(), enums: Enums::default(), shortcuts: BTreeMap::new() };
    let (root, items) = writer.sut();
    let Writer { paths, enums: Enums { source: enums, .. }, .. } = writer;
    let (sut, name, text) = (&icd.suts()[0].name, file.name(), file.text());
    let fingerprint = &icd.fingerprints()[sut];
    let about = format!("The handles of {}, generated from its ICD.", docs::plain(sut));
    format!(
        "#![doc = {about:?}]\n\
         #![allow(dead_code, unused_imports, unreachable_pub, nonstandard_style)]\n\
         #![allow(clippy::all, clippy::pedantic, rustdoc::all)]\n\
         use ::avbus::typed::support as __;\n\
         /// The text of the ICD.\n\
         pub const ICD: &str = {text:?};\n\
         /// Begins to describe a bench with this ICD.\n\
         pub fn builder() -> ::avbus::Builder {{ ::avbus::Bench::builder().icd_text({name:?}, ICD) }}\n\
         /// The handles on `bench`. Fails unless that runs this very ICD.\n\
         pub fn bind(bench: &::avbus::Bench) -> ::avbus::Result<__::Branch<{root}>> {{\n\
         __::bind(bench, {sut:?}, {fingerprint:?}, {paths:?})\n}}\n\
         {items}mod __values {{\nuse super::__;\n{enums}}}\n"
    )
}

struct Writer<'a> {
    icd: &'a Icd,
    faults: HashMap<&'a str, &'a str>,
    /// A line for each handle, before those within it: the initial of its kind, and its path.
    paths: String,
    enums: Enums,
    /// The enum that a parameter's name stands for, unless it stands for several.
    shortcuts: BTreeMap<String, Option<String>>,
}

/// One of avbus's handles, within the type that adds the faults of its bus type, if there is one.
struct Handle<'a> {
    plain: String,
    faults: Option<&'a str>,
}

impl Handle<'_> {
    fn plain(plain: String) -> Self {
        Self { plain, faults: None }
    }

    fn type_path(&self) -> String {
        self.faults.map_or_else(|| self.plain.clone(), |faults| format!("{faults}<{}>", self.plain))
    }

    /// The expression that makes one for a struct's `nth` child, counting from 1, or with 0 for its own element.
    fn make(&self, nth: usize) -> String {
        format!("__::{}(place, {nth})", if self.faults.is_some() { "wrapped" } else { "plain" })
    }
}

/// A struct that derefs to the handle of its element.
struct Struct<'a> {
    own: Handle<'a>,
    /// The documentation, name and type of each.
    fields: Vec<(String, String, Handle<'a>)>,
}

impl Struct<'_> {
    fn source(&self, name: &str, doc: &str) -> String {
        let (mut fields, mut initializers) = (String::new(), String::new());
        for (index, (doc, field, handle)) in self.fields.iter().enumerate() {
            fields += &format!("{}pub {field}: {},\n", docs::attribute(doc), handle.type_path());
            initializers += &format!("{field}: {},\n", handle.make(index + 1));
        }
        let (doc, own, make) = (docs::attribute(doc), self.own.type_path(), self.own.make(0));
        format!(
            "{doc}pub struct {name} {{\n__own: {own},\n{fields}}}\n\
             impl __::Make for {name} {{ #[inline] fn make(place: &__::Place) -> Self {{\n\
             Self {{ __own: {make},\n{initializers}}} }} }}\n\
             impl __::Deref for {name} {{\n\
             type Target = {own};\n#[inline] fn deref(&self) -> &{own} {{ &self.__own }} }}\n"
        )
    }
}

fn module(name: &str, icd_name: &str, items: &str) -> String {
    let doc = docs::attribute(&format!("The types within {}.", docs::plain(icd_name)));
    format!("{doc}pub mod {name} {{\nuse super::{{__, __values}};\n{items}}}\n")
}

fn side(direction: Direction) -> &'static str {
    if direction == Direction::ToSut { "__::Tx" } else { "__::Rx" }
}

impl<'a> Writer<'a> {
    /// Each child of an element, with its identifiers as a field and as a type.
    fn children(&self, parent: Element, reserved: &[&str]) -> Vec<(Element, (String, String))> {
        let children = self.icd.children(parent);
        let names: Vec<_> = children.iter().map(|&child| self.icd.name(child)).collect();
        let (fields, types) =
            (identifiers(&names, Case::Snake, &[]), identifiers(&names, Case::Camel, reserved));
        children.into_iter().zip(fields.into_iter().zip(types)).collect()
    }

    /// Notes that `element` has a handle.
    fn list(&mut self, element: Element) {
        self.paths += &format!("{}{}\n", &element.kind().noun()[..1], self.icd.path(element));
    }

    /// A handle on something within `bus`. What goes to the SUT has the faults of its bus type.
    fn on_bus(&self, bus: BusId, direction: Direction, plain: String) -> Handle<'a> {
        let faults = self.faults.get(self.icd[bus].type_name).copied();
        Handle { plain, faults: faults.filter(|_| direction == Direction::ToSut) }
    }

    /// The name of the root's struct, and the items of the top module.
    fn sut(&mut self) -> (String, String) {
        let (icd, sut) = (self.icd, Element::Sut(0));
        let root = fold(icd.name(sut), Case::Camel, &[]);
        self.list(sut);
        let (mut fields, mut items, mut types) = (Vec::new(), String::new(), vec![root.clone()]);
        // Buses that are alike have one type, so that a test of one fits the others.
        let mut first_alike = HashMap::new();
        for ((id, bus), (_, (field, name))) in icd.buses().zip(self.children(sut, &[&root])) {
            let doc = docs::sentence(&bus.name, [bus.type_name, &bus.summary].map(docs::plain));
            let (own, inner) = self.bus(id, &field);
            let said: String = own.fields.iter().map(|(doc, ..)| &**doc).collect();
            let shape = [own.own.type_path(), said, inner.clone()];
            let (first_field, first_name) =
                first_alike.entry(shape).or_insert_with(|| (field.clone(), name.clone()));
            items += &if *first_name == name {
                own.source(&name, &doc) + &module(&field, &bus.name, &inner)
            } else {
                format!("pub use self::{{{first_field} as {field}, {first_name} as {name}}};\n")
            };
            fields.push((doc, field, Handle::plain(format!("__::Branch<{name}>"))));
            types.push(name);
        }
        for (name, known) in self.shortcuts.iter().filter(|(name, _)| !types.contains(name)) {
            items.extend(known.iter().map(|known| format!("pub use self::__values::{known} as {name};\n")));
        }
        let doc = docs::sentence(icd.name(sut), ["the SUT".into()]);
        let source = Struct { own: Handle::plain("__::Sut".into()), fields }.source(&root, &doc);
        (root, source + &items)
    }

    /// A bus's struct, and the items of its module, which is called `home`.
    fn bus(&mut self, id: BusId, home: &str) -> (Struct<'a>, String) {
        let (icd, mut fields, mut items) = (self.icd, Vec::new(), String::new());
        self.list(Element::Bus(id));
        for (child, (field, name)) in self.children(Element::Bus(id), &[]) {
            match child {
                // A link is there to be broken, which only its sender can do.
                Element::Link(link) if icd[link].direction == Direction::ToSut => {
                    self.list(child);
                    let doc = docs::sentence(&icd[link].name, [docs::plain(&icd[link].summary)]);
                    fields.push((doc, field, self.on_bus(id, Direction::ToSut, "__::Link".into())));
                }
                Element::Message(message) => {
                    let (doc, (own, enums)) = (docs::message(&icd[message]), self.message(message));
                    items += &own.source(&name, &doc);
                    if !enums.is_empty() {
                        items += &module(&field, &icd[message].name, &enums);
                    }
                    fields.push((doc, field, Handle::plain(format!("__::Branch<{home}::{name}>"))));
                }
                _ => {}
            }
        }
        let sends = icd[id].messages.iter().any(|message| message.direction == Direction::ToSut);
        let direction = if sends { Direction::ToSut } else { Direction::FromSut };
        (Struct { own: self.on_bus(id, direction, format!("__::Bus<{}>", side(direction))), fields }, items)
    }

    /// A message's struct, and the items of its module: the enums of its parameters.
    fn message(&mut self, id: MessageId) -> (Struct<'a>, String) {
        let (message, mut fields, mut items) = (&self.icd[id], Vec::new(), String::new());
        let side = side(message.direction);
        self.list(Element::Message(id));
        for (param, (child, (field, name))) in
            message.params.iter().zip(self.children(Element::Message(id), &[]))
        {
            self.list(child);
            let mut value_type = standard_type(param);
            if let Some(known) = self.enums.add(param) {
                items += &format!("pub use self::__values::{known} as {name};\n");
                if is_enumerated(param) {
                    value_type = format!("__values::{known}");
                }
                let shortcut = self.shortcuts.entry(name).or_insert_with(|| Some(known.clone()));
                shortcut.take_if(|other| *other != known);
            }
            fields.push((
                docs::param(param),
                field,
                Handle::plain(format!("__::Param<{value_type}, {side}>")),
            ));
        }
        (Struct { own: self.on_bus(id.0, message.direction, format!("__::Message<{side}>")), fields }, items)
    }
}
