//! ISO alphabet 5: seven bits a character, the first one lowest, unused places zero.

/// The width of one character.
pub const CHARACTER_BITS: u8 = 7;

/// Packs `text` into a field of `places` characters (four at most), if it is ASCII and fits.
pub fn pack(text: &str, places: u8) -> Option<u32> {
    let fits = text.is_ascii() && text.len() <= usize::from(places.min(4));
    fits.then(|| text.bytes().rev().fold(0, |field, byte| field << CHARACTER_BITS | u32::from(byte)))
}

/// The characters of `field`, without the unused places at its end.
pub fn unpack(field: u32) -> impl Iterator<Item = char> {
    core::iter::successors(Some(field), |rest| Some(rest >> CHARACTER_BITS))
        .take_while(|&rest| rest != 0)
        .map(|rest| char::from(rest as u8 & 0x7F))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_character_is_lowest() {
        assert_eq!(pack("AB", 3), Some(0x42 << 7 | 0x41));
        assert!(unpack(0x42 << 7 | 0x41).eq("AB".chars()));
        assert_eq!(pack("ABCD", 3), None);
        assert_eq!(pack("é", 3), None);
    }
}
