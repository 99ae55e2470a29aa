//! CSV files as people keep them.

use crate::*;

pub const ANSWERS: &str =
    "labels = 'octal'\nfirst_bit = 1\ndefaults = { bus = 'ADC', direction = 'to-sut', speed = 'high' }\n";
pub const LINE: &str = "[bus.ADC]\ntype = 'arinc429'\ndirection = 'to-sut'\nspeed = 'high'\n";
pub const AIR_DATA: &str = "
    message.CAS = { label = '206', period = '62.5ms', param.SPEED = { type = 'bnr', bits = [15, 29], resolution = 0.0625 } }
    message.FLAGS = { label = '027', period = '1s', param = { ICE = { type = 'bool', bit = 11 }, MODE = { type = 'uint', bits = [12, 13] } } }";

#[test]
fn an_untidy_file_reads_as_the_clean_one() {
    let clean = "message,label,period,name,type,bits,resolution\nCAS,206,62.5ms,SPEED,bnr,15..29,0.0625\n\
                 FLAGS,027,1s,ICE,bool,11,\nFLAGS,027,1s,MODE,uint,12..13,\n";
    let utf16 = format!("\u{feff}{}", clean.replace(',', "\t"));
    let utf16: Vec<_> = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for text in [
        clean.as_bytes(),
        &utf16,
        b"\xef\xbb\xbfAir data;rev C\r\n\r\nMESSAGE NAME;Label (oct);Rate [ms];Signal;Data Type;LSB;MSB;LSB value\r\n\
          CAS;206;62,5;SPEED;BNR;15;29;0,0625\r\n;;;;;;;\r\nFLAGS;27;1000;ICE;Discrete;11;;\r\n;;;MODE;DIS;12;13;-\r\n",
        b"Msg|LabelDec|Frequency|Parameter|Format|Start bit (0-based)|Bits|Scale\n|||||||\n\
          CAS|134|16 Hz|SPEED|Binary|14|15|1/16\nFLAGS|23|1Hz|ICE|boolean|10|1|1\n|||MODE|enum|11|2|n/a\n",
        b",Message,Label,Period,Name,Type,Bits,,Res\n,,hex,\xb5s,,,MSB,LSB,\n,CAS,86,62500,SPEED,bnr,29,15,2^-4\n\
          Discretes\n,Message,Label,Period (s),Name,Type,Bit range,,Res\n,FLAGS,27.0,1,ICE,bool,11,,\n\
          ,,,,Spare,,14-29,,\n,,27,,MODE,uint,13:12,,\nTotal,,234,63.5\n",
    ] {
        imports_as(text, ANSWERS, &format!("{LINE}{AIR_DATA}"));
    }
}

#[test]
fn whatever_is_left_out_is_listed() {
    let text = "Title\nlabel,name,type,bit,owner\n1,A/B,bool,11,me\n,SPARE,,12,\nsee sheet 2\n";
    let notes = imports_as(
        text,
        ANSWERS,
        &format!("{LINE}message.L001 = {{ label = '1', param.A_B = {{ type = 'bool', bit = 11 }} }}"),
    );
    has(
        &notes,
        &[
            "row 1: not imported",
            "column E: not imported: the column `owner`",
            "row 4: not imported",
            "row 5: not imported",
        ],
    );
    has(&notes, &["row 3, column B: `A/B` cannot be in a path, and is now `A_B`"]);
}

#[test]
fn an_empty_cell_that_may_be_an_oversight_has_a_note() {
    let text = "bus,label,period,name,type,bits,scale\nA\u{a0}1,1,,X,bnr,11-29,2\nA 1,2,,Y,bnr,11-29,\na1,3,1s,Z,bool,11,\n";
    let imported = import(text, ANSWERS).unwrap();
    assert_eq!(
        Vec::from_iter(imported.icd.buses().map(|(_, bus)| (&*bus.name, bus.messages.len()))),
        [("A 1", 2), ("a1", 1)]
    );
    let notes = Vec::from_iter(imported.notes.iter().map(ToString::to_string)).join("\n");
    has(
        &notes,
        &[
            "row 2: here and below, a message with an empty period has none",
            "row 3: here and below, a bnr or bcd with no resolution",
            "`A 1` and `a1` are two buses",
        ],
    );
}

#[test]
fn a_value_for_every_bus_goes_only_to_those_that_it_suits() {
    let text =
        "bus,vl,src port,dst port,size,label,name,type,byte,bit\nNET,1,2,3,4,,,,,\nADC,,,,,1,A,bool,,11\n";
    let mapping = "labels = 'octal'\nfirst_bit = 1\ndefaults = { direction = 'from-sut', speed = 'low', port = 'sampling' }";
    let expected = "[bus.NET]\ntype = 'afdx'\nvl.1.direction = 'from-sut'
        message.VL1_3 = { vl = 1, port = 'sampling', udp = [2, 3], size = 4 }
        [bus.ADC]\ntype = 'arinc429'\ndirection = 'from-sut'\nspeed = 'low'
        message.L001 = { label = '1', param.A = { type = 'bool', bit = 11 } }";
    imports_as(text, mapping, expected);
}

#[test]
fn what_cannot_be_known_is_asked_for_by_name() {
    let text = "label,name,type,start bit,length,rate,range,resolution\n103,A,bnr,14,15,50,±180,0.005\n";
    has(
        &import(text, "").err().unwrap().to_string(),
        &["--labels", "--first-bit", "--direction", "--speed", "period (ms)"],
    );
    let mut mapping = format!("{ANSWERS}columns.Rate = 'period (Hz)'\n");
    is_refused(text, &mapping, "--sign counted");
    mapping += "sign = 'separate'\n";
    is_refused(text, &mapping, "--step-from");
    let message = |keys| {
        format!(
            "{LINE}message.L103 = {{ label = '103', period = '20ms', param.A = {{ type = 'bnr', {keys} }} }}"
        )
    };
    imports_as(
        text,
        &format!("{mapping}step_from = 'range'"),
        &message("bits = [14, 29], resolution = 0.0054931640625"),
    );
    let other = mapping.replace("separate", "counted") + "step_from = 'resolution'";
    imports_as(text, &other, &message("bits = [14, 28], resolution = 0.005, min = -180, max = 180"));

    let text = "bus,dir,speed (kHz),label (dec),name,type,bit (from 0)\nIN,Rx,12.5,103,A,bool,10\n";
    is_refused(text, "", "--seen-from");
    for (view, direction) in [("sut", "to-sut"), ("bench", "from-sut")] {
        let bus = format!("[bus.IN]\ntype = 'arinc429'\nspeed = 'low'\ndirection = '{direction}'\n");
        let message = "message.L147 = { label = '147', param.A = { type = 'bool', bit = 11 } }";
        imports_as(text, &format!("seen_from = '{view}'"), &(bus + message));
    }
}

#[test]
fn the_standards_tables_give_exact_steps() {
    let text = "Label,SDI,Parameter name,Format,Range,Sig bits,Resolution,Min rate (ms),Max rate (ms)\n\
                320,01,HDG,BNR,±180,15,,20,40\n,10,HDG,BNR,180,15,,20,20\n234,,QNH,BCD,745-1050,5,0.1,,\n";
    let heading = "param.HDG = { type = 'bnr', range = 180, significant = 15 }";
    let messages = format!(
        "message.L320_1 = {{ label = '320', sdi = 1, period = '30ms', interval = ['20ms', '40ms'], {heading} }}
         message.L320_2 = {{ label = '320', sdi = 2, period = '20ms', {heading} }}
         message.L234 = {{ label = '234', param.QNH = {{ type = 'bcd', bits = [11, 29], resolution = 0.1, min = 745, max = 1050 }} }}"
    );
    imports_as(text, &format!("{ANSWERS}sign = 'separate'"), &format!("{LINE}{messages}"));
}

#[test]
fn named_values_in_the_usual_spellings() {
    let message = "message.L001 = { label = '1', param.M = { type = 'uint', bits = [11, 12], values = { OFF = 0, 'FULL ON' = 2 } } }";
    for values in [
        "OFF=0; FULL ON=2",
        "\"0: OFF, 2: FULL ON\"",
        "\"00 = OFF\n10 = FULL ON\"",
        "0x0=OFF|0b10=FULL ON",
        "0 - OFF; 2 - FULL ON",
    ] {
        imports_as(
            format!("label,name,type,bits,states\n1,M,enum,11-12,{values}\n"),
            ANSWERS,
            &format!("{LINE}{message}"),
        );
    }
}

#[test]
fn afdx_in_one_table_or_in_several() {
    let expected = "[bus.AFDX]\ntype = 'afdx'\nvl.100 = { direction = 'to-sut', bag = '8ms', lmax = 128 }
        message.NOTE = { vl = 100, port = 'queuing', udp = [3, 4], size = 20 }
        [bus.AFDX.message.ENGINE]\nvl = 100\nport = 'sampling'\nudp = [1, 2]\nsize = 16\nperiod = '16ms'
        param.N1 = { type = 'f32', byte = 4, min = 0, max = 120 }
        param.EGT = { type = 'i16', byte = 8, resolution = 0.5 }
        param.FIRE = { type = 'bool', byte = 12, bit = 18 }";
    let one = "VL ID,Direction,BAG (ms),Lmax (bytes),Message,Port type,UDP src,UDP dst,Message size,Period (ms),Signal,Type,Offset (bytes),Length (bytes),Bit,Scale,Range
        100,to-sut,8,128,ENGINE,Sampling,1,2,16,16,N1,Float,4,4,,,0..120\n,,,,,,,,,,EGT,Integer,8,2,,0.5,\n,,,,,,,,,,FIRE,Boolean,13,,2,,
        ,,,,NOTE,Queueing,3,4,20,aperiodic,,,,,,,";
    let several = "Message,Name,Type,Start byte,Bit,Scale,Min,Max\nENGINE,N1,float32,5,,,0,120\n,EGT,sint16,9,,0.5,,\n,FIRE,bool,14,2,,0,1\n
        Name,VL,Port,Source port,Destination port,Size,Rate (Hz)\nENGINE,100,S,1,2,16,62.5\nNOTE,,Q,3,4,20,\n
        VL (hex),BAG,Lmax,Direction\n64,8 ms,128,To SUT\n";
    is_refused(one, "first_bit = 0", "--bool-bytes");
    is_refused(several, "first_bit = 0\nbool_bytes = 1", "--first-byte");
    for text in [one, several] {
        imports_as(text, "first_bit = 0\nbool_bytes = 1\nfirst_byte = 1", expected);
    }
}

#[test]
fn a_mapping_covers_a_companys_own_terms() {
    let text = "Kennung;Größe;Art;Lage;Name;Quelle\n10;DRUCK;Z;11-29;Meier;4\n";
    let mapping = "[columns]\nKennung = 'label (decimal)'\n'GRÖßE' = 'parameter'\nArt = 'type'\nLage = 'bits (from 1)'\n\
                   Name = 'ignore'\nQuelle = 'sdi'\n[words]\ntype.z = 'ubnr'\nsdi.4 = 'any'\n\
                   [defaults]\nbus = 'ADC'\nspeed = 'low'\n'period (ms)' = 50\n[bus.ADC]\ndirection = 'to-sut'\nspeed = 'high'";
    let message = "message.L012 = { label = '12', period = '50ms', param.DRUCK = { type = 'bnr', signed = false, bits = [11, 29] } }";
    imports_as(text, mapping, &format!("{LINE}{message}"));
    is_refused(text, &mapping.replace("[bus.ADC]", "[bus.ADX]"), "there is no bus `ADX`");
}

#[test]
fn a_mistake_is_named_with_its_row_and_column() {
    for (rows, cause) in [
        ("A,208,,X,bnr,11-29,", "row 2, column B: `208` is not an octal label"),
        ("A,1,,X,bnr,18,", "row 2, column F: one number does not say"),
        ("A,1,,X,bnr,29-Nov,", "row 2, column F: `29-Nov` is not a position"),
        ("A,1,,X,bnr,11-31,", "row 2, column F: bits 11 to 31"),
        ("A,1,,X,bnx,11-29,", "row 2, column E: `bnx` is not known"),
        ("A,1,,X,bnr,11-29,TBD", "row 2, column G: `TBD` is not a number"),
        ("A,1,,X,bnr,11-29,0", "row 2, column G: `resolution` must be above zero"),
        ("A,1,,X,bnr,11-29,0,5", "row 2: this row has more cells"),
        ("A,1,,X,bnr,11-29,\"1,250\"", "row 2, column G: `1,250` may have"),
        ("A,1,\"1,000 ms\",X,bnr,11-29,", "row 2, column C: `1,000 ms` may have"),
        (
            "A,1,1s,\"X\nY\",bool,11,\n\nA,1,2s,Z,bool,12,",
            "row 4, column C: the period of A is `2s` here, but `1s` in row 2, column C",
        ),
        ("A,1,,X,bnr,11-29,\n,,,Y,bool,12,", "row 3, column F: Y overlaps X"),
        ("A,1,,X,bool,11,\n,,,X,bool,12,", "row 3, column D: A has a parameter X in row 2 too"),
        ("A,1,,X,bool,11,\nB,1,,Y,bool,12,", "row 3, column B: duplicate label"),
        ("A,1,,X,bool,11,\nB,,,Y,bool,12,", "row 3: B needs `label`"),
        ("A,1,,X,bool,11,\n,,,,bool,12,", "row 3: this row's parameter has no name"),
        ("", "no header with rows below it"),
    ] {
        is_refused(format!("message,label,period,name,type,bits,resolution\n{rows}\n"), ANSWERS, cause);
    }
    is_refused(
        "label,name,signal,type,bit\n1,A,B,bool,11",
        ANSWERS,
        "row 1, column C: `name` and `signal` would both be",
    );
    is_refused(b"\xD0\xCF\x11\xE0 and so on", "", "an old .xls workbook");
    is_refused(b"PK\x03\x04 and so on", "", "cannot be read as an XLSX workbook");
}
