//! An ARINC 429 word within a payload: the whole of it on a 429 bus, or four bytes of a larger message.

use avbus_arinc429::{Label, SsmTable, Word, WordStatus};

use crate::Status;

/// Where a word lies, as a big-endian `u32`, and what its bits outside the data mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WordSlot {
    /// The offset of its first byte.
    pub byte: usize,
    /// Its label.
    pub label: Label,
    /// Its SDI. Without one, 0 is sent and any is accepted.
    pub sdi: Option<u8>,
    /// Whether the low byte equals the label, rather than being mirrored as on the wire.
    pub natural: bool,
    /// The meaning of its SSM.
    pub table: SsmTable,
}

impl WordSlot {
    /// The bits that are not free for data, in the order of the `u32`.
    pub(crate) fn reserved_bits(&self) -> u32 {
        0xE000_00FF | if self.sdi.is_some() { 0x300 } else { 0 }
    }

    /// Writes label, SDI and a normal SSM.
    pub(crate) fn prepare(&self, payload: &mut [u8]) {
        let ssm = self.ssm_for(Status::Normal).unwrap_or_default();
        self.update(payload, |word| {
            word.with_label(self.label).with_sdi(self.sdi.unwrap_or(0)).with_ssm(ssm)
        });
    }

    /// Makes the parity right.
    pub fn seal(&self, payload: &mut [u8]) {
        self.update(payload, Word::with_odd_parity);
    }

    /// The worst of what identity, parity and SSM say.
    pub(crate) fn status(&self, payload: &[u8]) -> Status {
        let Some(word) = self.load(payload) else { return Status::NoData };
        let ours = word.label() == self.label && self.sdi.is_none_or(|sdi| sdi == word.sdi());
        if ours && word.has_odd_parity() { self.ssm_status(word) } else { Status::Invalid }
    }

    /// The SSM that says `status`, if this word's table has one.
    pub(crate) fn ssm_for(&self, status: Status) -> Option<u8> {
        self.table.ssm(match status {
            Status::Normal => WordStatus::Normal,
            Status::Test => WordStatus::Test,
            Status::Ncd => WordStatus::Ncd,
            Status::Failure => WordStatus::Failure,
            Status::NoData | Status::Invalid => return None,
        })
    }

    /// Writes `status`, unless the SSM already says something as bad.
    pub(crate) fn degrade(&self, payload: &mut [u8], status: Status) {
        self.update(payload, |word| match self.ssm_for(status) {
            Some(ssm) if status > self.ssm_status(word) => word.with_ssm(ssm),
            _ => word,
        });
    }

    /// Writes `status`. An SSM that says so already stays, since it may hold a sign.
    pub(crate) fn overrule(&self, payload: &mut [u8], status: Status) {
        self.update(payload, |word| match self.ssm_for(status) {
            Some(ssm) if status != self.ssm_status(word) => word.with_ssm(ssm),
            _ => word,
        });
    }

    pub(crate) fn is_minus(&self, payload: &[u8]) -> bool {
        self.load(payload).is_some_and(|word| word.ssm() == SsmTable::BCD_MINUS)
    }

    /// Writes the sign of a BCD value, unless the SSM is busy saying that the word is not normal.
    pub(crate) fn write_sign(&self, payload: &mut [u8], minus: bool) {
        let ssm = if minus { SsmTable::BCD_MINUS } else { 0 };
        self.update(
            payload,
            |word| if self.ssm_status(word) == Status::Normal { word.with_ssm(ssm) } else { word },
        );
    }

    fn ssm_status(&self, word: Word) -> Status {
        match self.table.status(word.ssm()) {
            WordStatus::Normal => Status::Normal,
            WordStatus::Test => Status::Test,
            WordStatus::Ncd => Status::Ncd,
            WordStatus::Failure => Status::Failure,
        }
    }

    fn load(&self, payload: &[u8]) -> Option<Word> {
        let bits = u32::from_be_bytes(*payload.get(self.byte..)?.first_chunk()?);
        Some(if self.natural { Word::from_natural(bits) } else { Word::from_wire(bits) })
    }

    fn update(&self, payload: &mut [u8], change: impl FnOnce(Word) -> Word) {
        if let Some(word) = self.load(payload).map(change) {
            let bits = if self.natural { word.to_natural() } else { word.to_wire() };
            payload[self.byte..self.byte + 4].copy_from_slice(&bits.to_be_bytes());
        }
    }
}
