//! The ICD file as a JSON Schema, from which editors complete and check its keys.

mod socket;

use serde_json::{Map, Value, json};

use avbus_afdx::{SUB_VLS, size};
use avbus_arinc429::Speed;
use avbus_icd::schema::afdx::PortKind;

/// A key, whether it must be there, what it means, and the schema of its value.
type Key = (&'static str, bool, &'static str, Value);

const MUST: bool = true;
const MAY: bool = false;

/// A JSON Schema (draft 7) of the ICD file with the built-in bus types. It knows each key and the values that it
/// takes. What depends on several keys, such as an overlap, is left to the loader.
pub fn json_schema() -> String {
    let (whole, partial) = (Tables { is_whole: true }, Tables { is_whole: false });
    let buses = any_of(
        [whole, partial].into_iter().flat_map(|it| [it.afdx(), it.arinc429(), it.socket(), it.ed247()]),
    );
    let mut schema = whole.table([
        ("format", MUST, "The version of this file's format", json!({ "const": 1 })),
        ("sut", MUST, "The name of the system under test", text()),
        ("bus", MAY, "Its buses, by name", named(buses)),
    ]);
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "avbus ICD".into();
    format!("{schema:#}\n")
}

fn text() -> Value {
    json!({ "type": "string" })
}

fn number() -> Value {
    json!({ "type": "number" })
}

fn flag() -> Value {
    json!({ "type": "boolean" })
}

fn integer() -> Value {
    json!({ "type": "integer" })
}

fn between(least: impl Into<Value>, most: impl Into<Value>) -> Value {
    json!({ "type": "integer", "minimum": least.into(), "maximum": most.into() })
}

fn offset() -> Value {
    between(0, u16::MAX)
}

fn data_bit() -> Value {
    between(9, 29)
}

fn words(words: &[&str]) -> Value {
    json!({ "type": "string", "enum": words })
}

fn duration() -> Value {
    json!({ "type": "string", "pattern": "^\\s*[0-9].*[^0-9.\\s]\\s*$", "examples": ["32ms"] })
}

fn pair(each: Value) -> Value {
    json!({ "type": "array", "items": each, "minItems": 2, "maxItems": 2 })
}

fn named(each: Value) -> Value {
    json!({ "type": "object", "additionalProperties": each })
}

fn any_of(choices: impl IntoIterator<Item = Value>) -> Value {
    json!({ "anyOf": Vec::from_iter(choices) })
}

fn direction() -> Key {
    ("direction", MUST, "Which way it travels", words(&["to-sut", "from-sut"]))
}

fn address() -> [Key; 2] {
    [
        (
            "label",
            MUST,
            "Octal digits in a string",
            json!({ "type": "string", "pattern": "^0*[0-3]?[0-7]{1,2}$" }),
        ),
        ("sdi", MAY, "Without one, 0 is sent and any is received", between(0, 3)),
    ]
}

fn ssm() -> Key {
    (
        "ssm",
        MAY,
        "What the SSM means; by default it follows from the parameters",
        words(&["bnr", "bcd", "discrete"]),
    )
}

fn status_byte() -> Key {
    ("status_byte", MAY, "The offset of its functional status", offset())
}

#[derive(Clone, Copy)]
struct Tables {
    /// False within a bus that is `like` another, where any key may be left out.
    is_whole: bool,
}

impl Tables {
    fn table(self, keys: impl IntoIterator<Item = Key>) -> Value {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for (key, must, meaning, mut schema) in keys {
            schema["description"] = meaning.into();
            properties.insert(key.into(), schema);
            required.extend((must && self.is_whole).then_some(key));
        }
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
    }

    fn bus<const N: usize>(self, name: &str, own: [Key; N], message: Value) -> Value {
        let shared = [
            ("type", MUST, "The kind of bus", words(&[name])),
            ("like", MAY, "Copies another bus; the keys beside it override", text()),
            ("message", MAY, "Its messages, by name", named(message)),
        ];
        let mut bus = self.table(shared.into_iter().chain(own));
        if !self.is_whole {
            bus["required"] = json!(["like"]);
        }
        bus
    }

    fn message(self, own: impl IntoIterator<Item = Key>, params: Vec<Value>) -> Value {
        self.table(own.into_iter().chain([
            ("period", MAY, "It is sent by itself, this often", duration()),
            ("timeout", MAY, "Older than this, it is stale; three periods by default", duration()),
            ("param", MAY, "Its parameters, by name", named(any_of(params))),
        ]))
    }

    fn param(self, types: &[&str], own: impl IntoIterator<Item = Key>) -> Value {
        self.untyped_param([("type", MUST, "How it is coded", words(types))].into_iter().chain(own))
    }

    fn untyped_param(self, own: impl IntoIterator<Item = Key>) -> Value {
        let counter = self.table([
            ("start", MAY, "The raw value in the first message", integer()),
            ("step", MAY, "What each message adds", between(i32::MIN, i32::MAX)),
            ("wrap", MAY, "The first raw value that it never reaches", integer()),
        ]);
        let crc = self.table([
            ("crc", MUST, "A name from the RevEng catalogue, such as CRC-32/MPEG-2", text()),
            ("over", MUST, "The first and the last byte that it covers", pair(integer())),
        ]);
        let shared = [
            ("resolution", MAY, "value = raw × resolution + offset", number()),
            ("offset", MAY, "The value of raw zero", number()),
            ("unit", MAY, "The unit of its value", text()),
            ("min", MAY, "The least value that may be sent", number()),
            ("max", MAY, "The greatest value that may be sent", number()),
            (
                "default",
                MAY,
                "What is sent until it is set",
                json!({ "type": ["number", "string", "boolean"] }),
            ),
            ("values", MAY, "Names for raw values", named(integer())),
            ("description", MAY, "Free text", text()),
            ("auto", MAY, "Refreshed in every message", any_of([words(&["counter"]), counter, crc])),
        ];
        self.table(own.into_iter().chain(shared))
    }

    fn ed247(self) -> Value {
        let own = [
            ("ecic", MUST, "The file whose streams of signals are its messages", text()),
            ("component", MAY, "Whose file that is; the SUT's by default", words(&["sut", "bench"])),
            ("period", MAY, "For streams that state none", duration()),
        ];
        self.bus("ed247", own, self.message([], vec![self.untyped_param([])]))
    }

    /// The parameters of an ARINC 429 word. Those within an AFDX message have the keys in `carried` too.
    fn word_params(self, carried: &[Key]) -> Vec<Value> {
        let fine = [
            ("bits", MUST, "[low, high] in the fine word", pair(data_bit())),
            (
                "negatives",
                MUST,
                "How it goes with a negative coarse part",
                words(&["append", "magnitude", "signed"]),
            ),
        ];
        let fine_byte =
            (!carried.is_empty()).then(|| ("byte", MUST, "The offset of the fine word", offset()));
        let signed = || ("signed", MAY, "Whether it has a sign", flag());
        let wrap = || ("wrap", MAY, "Whether it is an angle whose field spans one turn", flag());
        let bnr = vec![
            signed(),
            wrap(),
            ("range", MAY, "The full scale, in place of resolution", number()),
            ("significant", MAY, "The number of bits below the sign, in place of bits", between(1, 20)),
            (
                "fine",
                MAY,
                "A second word with the low bits",
                self.table(address().into_iter().chain(fine).chain(fine_byte)),
            ),
        ];
        let bcd = vec![
            signed(),
            (
                "digits",
                MAY,
                "The width of each digit, top one first",
                json!({ "type": "array", "items": between(1, 4) }),
            ),
            ("minutes", MAY, "Degrees and minutes, with this step in minutes: 1, 0.1 or 0.01", number()),
        ];
        let position = [
            ("bits", MAY, "[low, high], counting from 1 as the standard does", pair(data_bit())),
            ("bit", MAY, "Its one bit, counting from 1", data_bit()),
        ];
        let types = [
            (&["bnr"][..], bnr),
            (&["bcd"], bcd),
            (&["uint"], vec![wrap()]),
            (&["bool", "iso5"], Vec::new()),
        ];
        types.map(|(types, own)| self.param(types, [&position, &own[..], carried].concat())).into()
    }

    fn arinc429(self) -> Value {
        let interval = ("interval", MAY, "The limits of the time between two words", pair(duration()));
        let message = self.message(address().into_iter().chain([ssm(), interval]), self.word_params(&[]));
        let speed = any_of([words(&["high", "low"]), between(*Speed::RANGE.start(), *Speed::RANGE.end())]);
        self.bus(
            "arinc429",
            [direction(), ("speed", MUST, "high, low, or a number of bit/s", speed)],
            message,
        )
    }

    fn afdx_params(self) -> Vec<Value> {
        let byte = || ("byte", MUST, "The offset of its big-endian container", offset());
        let word = self.table(address().into_iter().chain([
            byte(),
            ssm(),
            ("layout", MAY, "wire has the label's bits mirrored", words(&["wire", "natural"])),
        ]));
        let bits = |width: u8| {
            vec![("bits", MAY, "[low, high], from 0 at the lowest bit", pair(between(0, width - 1)))]
        };
        let length = || ("length", MUST, "How many characters or bytes fit", between(1, size::MAX_MESSAGE));
        let plain = [
            (&["i8", "u8"][..], bits(8)),
            (&["i16", "u16"], bits(16)),
            (&["i32", "u32"], bits(32)),
            (&["i64", "u64"], bits(64)),
            (&["f32", "f64"], Vec::new()),
            (&["bool"], vec![("bit", MUST, "Its bit in a 32-bit container, from 0", between(0, 31))]),
            (&["string"], vec![length()]),
            (&["opaque"], vec![length(), ("variable", MAY, "Whether a 16-bit length comes first", flag())]),
        ];
        let plain = plain.map(|(types, own)| self.param(types, [vec![byte(), status_byte()], own].concat()));
        [
            plain.into(),
            self.word_params(&[("word", MUST, "The ARINC 429 word that it lies in", word), status_byte()]),
        ]
        .concat()
    }

    fn afdx(self) -> Value {
        let vl = self.table([
            direction(),
            (
                "bag",
                MAY,
                "The least time between frames: 1, 2, 4 … 128 ms. A VL to the SUT needs it",
                duration(),
            ),
            (
                "lmax",
                MAY,
                "The longest frame, with its FCS. A VL to the SUT needs it",
                between(*size::FRAME.start(), *size::FRAME.end()),
            ),
            ("networks", MAY, "The networks that carry it", words(&["AB", "A", "B"])),
            ("equipment", MAY, "The sender's id", between(0, u16::MAX)),
            ("skew_max", MAY, "How long a receiver waits for the second copy", duration()),
            ("max_jitter", MAY, "How late a frame may be", duration()),
            ("integrity", MAY, "Whether a receiver checks sequence numbers", flag()),
            ("redundancy", MAY, "Whether a receiver discards the second copy", flag()),
        ]);
        let message = [
            ("vl", MUST, "The id of its virtual link", between(0, u16::MAX)),
            ("port", MUST, "What its port does with messages", words(&PortKind::ALL.map(PortKind::name))),
            ("udp", MAY, "[source, destination]; all but an echo need it", pair(between(0, u16::MAX))),
            ("size", MUST, "In bytes; the maximum, for all but sampling", between(1, size::MAX_MESSAGE)),
            ("depth", MAY, "How many can wait to be sent or read", between(1, 65_536)),
            ("reply", MAY, "The echo-reply with which this echo-request is answered", text()),
            ("partition", MAY, "The last byte of the source address", between(0, u8::MAX)),
            ("sub_vl", MAY, "Which of the VL's queues it uses", between(*SUB_VLS.start(), *SUB_VLS.end())),
            ("source_ip", MAY, "10.<equipment>.<partition> by default", text()),
            ("destination_ip", MAY, "224.224.<VL> by default", text()),
        ];
        let own = [
            ("speed", MAY, "The speed of each network", words(&["10M", "100M", "1G"])),
            ("mac_constant", MAY, "The first four bytes of the destination, as in 03:00:00:00", text()),
            ("vl", MAY, "Its virtual links, by id", named(vl)),
        ];
        self.bus("afdx", own, self.message(message, self.afdx_params()))
    }
}
