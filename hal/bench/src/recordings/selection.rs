//! What globs pick out of an ICD.

use std::collections::BTreeSet;

use avbus_icd::{Element, Icd, Kind, ParamId, Reason, Refusal};

/// What `globs` name, at any level; without any, every bus.
pub(super) fn elements(icd: &Icd, globs: &[&str]) -> Result<Vec<Element>, Refusal> {
    if globs.is_empty() {
        return Ok(icd.buses().map(|(id, _)| Element::Bus(id)).collect());
    }
    let each = globs.iter().map(|glob| match glob.contains(['*', '?']) {
        true => icd.matching(glob, &Kind::ALL, |_| true),
        // A message often has a parameter of its own name.
        false => icd.glob(glob, &Kind::ALL, |element| element.kind() == Kind::Param),
    });
    Ok(each.collect::<Result<Vec<_>, _>>()?.concat())
}

/// The parameters at and beneath what `globs` name, each once, in the order in which they are named.
pub(super) fn params(icd: &Icd, globs: &[&str]) -> Result<Vec<ParamId>, Refusal> {
    let (mut params, mut seen) = (Vec::new(), BTreeSet::new());
    for element in elements(icd, globs)? {
        let beneath = icd
            .messages(element)
            .into_iter()
            .flat_map(|message| (0..icd[message].params.len()).map(move |place| ParamId(message, place)));
        match element.as_param() {
            Some(param) => params.push(param),
            None => params.extend(beneath),
        }
    }
    params.retain(|&param| seen.insert(param));
    if params.is_empty() {
        let what = if globs.is_empty() { "the ICD".into() } else { globs.join(", ") };
        let refusal = Refusal::new(Reason::Unknown, format!("there is no parameter in {what}"));
        return Err(refusal.hint("`busctl dump --hex` shows the bytes"));
    }
    Ok(params)
}

/// Something for each of some parameters, found by its message.
pub(super) struct ByMessage<T>(Vec<Vec<Vec<T>>>);

impl<T> ByMessage<T> {
    pub fn new(icd: &Icd, items: impl IntoIterator<Item = (ParamId, T)>) -> Self {
        let buses = icd.buses().map(|(_, bus)| bus.messages.iter().map(|_| Vec::new()).collect());
        let mut all = Self(buses.collect());
        items.into_iter().for_each(|(param, item)| all.0[param.0.0.0][param.0.1].push(item));
        all
    }

    pub fn of(&mut self, message: avbus_icd::MessageId) -> &mut [T] {
        &mut self.0[message.0.0][message.1]
    }

    /// For each bus, whether it has anything.
    pub fn buses(&self) -> Vec<bool> {
        self.0.iter().map(|messages| messages.iter().any(|items| !items.is_empty())).collect()
    }
}
