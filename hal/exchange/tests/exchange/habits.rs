//! The ways in which companies lay out their tables.

use avbus_exchange::{Format, export};

use crate::spreadsheets::{ANSWERS, LINE};
use crate::*;

const ALTITUDE: &str = "message.L203 = { label = '203', param.ALT = { type = 'bnr', bits = [12, 29] } }";
const AFDX_HEADER: &str = "VL,Direction,Message,Port type,Src port,Dst port,Msg size,Name,Type";
const AFDX_ROW: &str = "1,from-sut,M,sampling,2,3,16,A";
const AFDX: &str = "[bus.AFDX]\ntype = 'afdx'\nvl.1.direction = 'from-sut'
    [bus.AFDX.message.M]\nvl = 1\nport = 'sampling'\nudp = [2, 3]\nsize = 16\n";

#[test]
fn a_table_may_account_for_every_bit_of_a_word() {
    let text = "Label,Bit(s),Name,Type,Default\n203,1-8,Label,Octal\n,9-10,SDI,Discrete\n,11,Spare,Discrete,0\n\
                ,12-28,ALT,BNR (2's complement)\n,29,Sign,Discrete\n,30,SSM 1,Discrete\n,31,SSM 2,Discrete\n,32,Parity (odd),Odd\n\
                270,11,Spare,Discrete\n,12,Spare,Discrete\n,13,Reserved,Discrete,1\n,14-20,Label 270,Discrete";
    let flags = "message.L270 = { label = '270', param.Reserved = { type = 'bool', bit = 13, default = 1 }, \
                 param.'Label 270' = { type = 'uint', bits = [14, 20] } }";
    let notes =
        imports_as(text, &format!("{ANSWERS}sign = 'separate'"), &format!("{LINE}{ALTITUDE}\n{flags}"));
    assert_eq!(notes.matches("since it is no parameter").count(), 9, "{notes}");
    is_refused(
        text,
        &ANSWERS.replace("first_bit = 1", "first_bit = 0\nsign = 'separate'"),
        "is --first-bit right?",
    );
}

#[test]
fn parameters_with_the_names_of_fillers_come_back_from_an_export() {
    let toml = format!(
        "{LINE}message.M = {{ label = '1', param = {{ SPARE = {{ type = 'bool', bit = 11 }}, SDI = {{ type = 'uint', bits = [9, 10] }} }} }}"
    );
    let icd = load(&format!("format = 1\nsut = 'S'\n{toml}")).unwrap();
    imports_as(export(&icd, Format::Csv).unwrap(), "", &toml);
}

#[test]
fn a_column_may_give_the_sign_bit() {
    let header = "Label,Name,Type,LSB,MSB,Sign bit\n";
    let speed =
        "message.L206 = { label = '206', param.CAS = { type = 'bnr', bits = [15, 28], signed = false } }";
    for top in [28, 29] {
        let text = format!("{header}203,ALT,BNR,12,{top},29\n206,CAS,BNR,15,28,N/A");
        imports_as(text, ANSWERS, &format!("{LINE}{ALTITUDE}\n{speed}"));
    }
    is_refused(format!("{header}203,ALT,BNR,12,20,29"), ANSWERS, "column F: `29` is not the field's top bit");
    is_refused(format!("{header}203,ALT,UBNR,12,28,29"), ANSWERS, "column F: this row has a sign bit");
}

#[test]
fn labels_as_spreadsheets_leave_them() {
    for label in ["0203", "'203", "203.00", "2.03E+02"] {
        let text = format!("Code No. (Octal),Name,Type,Bits\n{label},ALT,BNR,12-29");
        imports_as(text, ANSWERS, &format!("{LINE}{ALTITUDE}"));
    }
}

#[test]
fn headings_of_afdx_mean_something_else_on_arinc_429() {
    let text = "Equipment,Port,Jitter (ms),Label,Name,Type,Start bit,Size\nAir data,ADC,5,203,ALT,BNR,12,18";
    let (expected, nameless) = (format!("{LINE}{ALTITUDE}"), ANSWERS.replace("bus = 'ADC', ", ""));
    is_refused(text, &nameless, "column B: a bus of type arinc429 has no `port`");
    let notes = imports_as(text, &format!("{nameless}columns.Port = 'bus'"), &expected);
    has(&notes, &["has no `equipment`", "has no `max_jitter`"]);
}

#[test]
fn an_empty_period_is_asked_about() {
    let text = "Label,SDI,Rate (ms),Name,Type,Bit\n1,1,50,A,bool,11\n,2,,A,bool,11\n,3,,A,bool,11";
    is_refused(text, ANSWERS, "row 3: does a message with an empty period");
    for (answer, period) in [("above", "period = '50ms',"), ("aperiodic", "")] {
        let message = |sdi, period| {
            format!(
                "message.L001_{sdi} = {{ label = '1', sdi = {sdi}, {period} param.A = {{ type = 'bool', bit = 11 }} }}\n"
            )
        };
        let messages = [message(1, "period = '50ms',"), message(2, period), message(3, period)].concat();
        imports_as(text, &format!("{ANSWERS}empty_period = '{answer}'"), &format!("{LINE}{messages}"));
    }
}

#[test]
fn a_column_that_may_scale_the_values_is_asked_about() {
    let text = |heading: &str| format!("Label,Name,Type,Bits,{heading}\n203,ALT,BNR,12-29,4");
    for heading in ["Scale (counts/unit)", "Resolution (x1000)", "Auflösung", "Offset (raw)"] {
        is_refused(text(heading), ANSWERS, &format!("row 1, column E: is `{heading}` the "));
        imports_as(
            text(heading),
            &format!("{ANSWERS}columns.'{heading}' = 'ignore'"),
            &format!("{LINE}{ALTITUDE}"),
        );
    }
    is_refused(text("Poids d'un bit"), ANSWERS, r"--column 'Poids d'\''un bit=resolution'");
    let scaled = ALTITUDE.replace("29]", "29], resolution = 4");
    imports_as(text("Resolution (units/bit)"), ANSWERS, &format!("{LINE}{scaled}"));
}

#[test]
fn the_origin_and_the_order_of_bytes_are_not_assumed() {
    let text = format!("{AFDX_HEADER},Byte,Size,Endianness\n{AFDX_ROW},integer,5,2,Big");
    is_refused(&text, "", "--first-byte");
    imports_as(&text, "first_byte = 1", &format!("{AFDX}param.A = {{ type = 'i16', byte = 4 }}"));
    is_refused(text.replace("Big", "Intel"), "first_byte = 1", "column L: `Intel` is not a byte order");
}

#[test]
fn a_plain_offset_may_be_a_byte() {
    let text = format!("{AFDX_HEADER},Offset,Bit offset (from 0)\n{AFDX_ROW},uint32,8,0");
    is_refused(&text, "", "column J: is `Offset` a parameter's place");
    for (meaning, keys) in [("byte offset", "byte = 8"), ("offset", "byte = 0, offset = 8")] {
        let expected = format!("{AFDX}param.A = {{ type = 'u32', {keys} }}");
        imports_as(&text, &format!("columns.Offset = '{meaning}'"), &expected);
    }
}

#[test]
fn limits_alone_do_not_make_the_step_1() {
    for (heading, limit) in [("Range", "-180..179.99"), ("Max", "180")] {
        let text = format!("Label,Name,Type,Bits,{heading}\n320,HDG,BNR,14-29,{limit}");
        is_refused(text, ANSWERS, "row 2, column E: nothing says what these bits are worth");
    }
    let expected = format!("{LINE}{}", ALTITUDE.replace("29]", "29], resolution = 4"));
    let mapping = ANSWERS.replace("speed", "resolution = 1, speed");
    imports_as("Label,Name,Type,Bits,Range\n203,ALT,BNR,12-29,524288", &mapping, &expected);
}
