//! The keys of a socket bus.

use serde_json::{Value, json};

use super::{Key, MAY, MUST, Tables, any_of, between, direction, integer, named, pair, text, words};

const LONGEST: u16 = 65_507;

fn order() -> Key {
    ("order", MAY, "The byte order; by default the bus's, or big", words(&["big", "little"]))
}

fn byte() -> Key {
    ("byte", MUST, "Its offset in the header, the payload or the entry", between(0, LONGEST))
}

fn bits() -> Key {
    ("bits", MAY, "[low, high], from 0 at the lowest bit", pair(integer()))
}

fn size() -> Key {
    ("size", MAY, "In bytes; by default up to the end of the last parameter", between(0, LONGEST))
}

impl Tables {
    fn header_field(self, own: Option<Key>) -> Value {
        let width = ("type", MUST, "Its width", words(&["u8", "u16", "u32"]));
        self.table([width, byte(), order(), bits()].into_iter().chain(own))
    }

    fn socket_params(self) -> Vec<Value> {
        let whole = ["u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64"];
        vec![
            self.param(&whole, [byte(), order(), bits()]),
            self.param(&["f32", "f64"], [byte(), order()]),
            self.param(&["bool"], [byte(), ("bit", MAY, "Its bit, if not the whole byte", between(0, 7))]),
            self.param(&["opaque"], [byte(), ("length", MUST, "In bytes", between(1, LONGEST))]),
        ]
    }

    pub(super) fn socket(self) -> Value {
        let (count, value) =
            (any_of([text(), between(1, LONGEST)]), json!({ "type": ["number", "string", "boolean"] }));
        let part = self.table([
            size(),
            ("count", MAY, "The parameter that counts its entries, or their number", count),
            ("most", MAY, "How many entries that parameter can count", between(1, LONGEST)),
            ("when", MAY, "It is there only while this parameter has this value", named(value)),
            ("param", MAY, "The parameters of one entry, by name", named(any_of(self.socket_params()))),
        ]);
        let id = ("id", MAY, "Its value in the bus's id field", integer());
        let parts = ("part", MAY, "The groups and variants after its parameters, in order", named(part));
        let message = self.message([direction(), id, size(), parts], self.socket_params());

        let counts = ("counts", MUST, "What it counts", words(&["message", "payload", "rest"]));
        let constant = ("value", MUST, "What it always holds", integer());
        let own = [
            order(),
            ("speed", MAY, "It paces virtual ports and floods", words(&["100M", "10M", "1G", "10G"])),
            ("header", MAY, "The header's size; by default it ends with its last field", integer()),
            ("id", MAY, "The field that tells messages apart", self.header_field(None)),
            ("length", MAY, "The length field", self.header_field(Some(counts))),
            ("sync", MAY, "A field with a fixed value", self.header_field(Some(constant))),
            ("counter", MAY, "A field that numbers the messages sent", self.header_field(None)),
        ];
        self.bus("socket", own, message)
    }
}
