//! Large ICDs.

use std::fmt::Write;

use crate::process::Desk;

/// A bus `NET` of 1 Gbit/s whose `vls` links each send a smallest frame every millisecond.
pub fn saturated(vls: u16) -> String {
    let mut icd = String::from("format = 1\nsut = 'LOAD'\n[bus.NET]\ntype = 'afdx'\nspeed = '1G'\n");
    for vl in 1..=vls {
        writeln!(icd, "vl.{vl} = {{ direction = 'to-sut', bag = '1ms', lmax = 64 }}").unwrap();
        writeln!(
            icd,
            "message.M{vl} = {{ vl = {vl}, port = 'sampling', udp = [1, 1], size = 16, period = '1ms' }}"
        )
        .unwrap();
    }
    icd
}

/// A bus `NET` with `vls` links of one message each, with 100 parameters a message and periods of 8 to 512 ms.
/// The first parameter of message N is `MN/P0`, an `f32`.
pub fn large(vls: u16, seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut icd = String::from("format = 1\nsut = 'LARGE'\n[bus.NET]\ntype = 'afdx'\nspeed = '1G'\n");
    for vl in 1..=vls {
        let period = 8 << random.u32(0..7);
        writeln!(
            icd,
            "[bus.NET.vl.{vl}]\ndirection = 'to-sut'\nbag = '8ms'\nlmax = 512\nequipment = {}",
            vl % 50
        )
        .unwrap();
        writeln!(icd, "[bus.NET.message.M{vl}]\nvl = {vl}\nport = 'sampling'\nudp = [1, 1]\nsize = 408\nperiod = '{period}ms'").unwrap();
        for param in 0..100 {
            let kinds = ["'f32'", "'i32', resolution = 0.01", "'bool', bit = 3", "'u16', unit = 'kt'"];
            let kind = kinds[if param == 0 { 0 } else { random.usize(..kinds.len()) }];
            writeln!(icd, "param.P{param} = {{ type = {kind}, byte = {}, status_byte = 4 }}", 8 + 4 * param)
                .unwrap();
        }
    }
    icd
}

/// The messages `M1` to `M25`, which fill a high-speed ARINC 429 line to the last bit. Each has a counter `N`.
pub fn saturating_words() -> String {
    let message = |n: u32| {
        let counter =
            format!("{{ type = 'uint', bits = [11, 29], auto = {{ start = {n}, step = {} }} }}", 7919 * n);
        format!("message.M{n} = {{ label = '{:o}', period = '9ms', param.N = {counter} }}\n", 10 * n)
    };
    (1..=25).map(message).collect()
}

/// Writes `loop.toml` with the buses `OUTn` and `INn` for each speed, and `bench.toml`, which puts them on
/// channel n of the board `./pico`.
pub fn wire_up(desk: &Desk, speeds: &[&str], messages: &str) {
    let mut icd = String::from("format = 1\nsut = 'S'\n");
    let mut bench = String::from("format = 1\nicd = ['loop.toml']\n[ports]\n");
    for (n, speed) in speeds.iter().enumerate() {
        icd +=
            &format!("[bus.OUT{n}]\ntype = 'arinc429'\ndirection = 'to-sut'\nspeed = {speed}\n{messages}\n");
        icd += &format!("[bus.IN{n}]\nlike = 'OUT{n}'\ndirection = 'from-sut'\n");
        bench += &format!("OUT{n} = 'bridge:./pico:tx{n}'\nIN{n} = 'bridge:./pico:rx{n}'\n");
    }
    desk.write("loop.toml", icd);
    desk.write("bench.toml", bench);
}
