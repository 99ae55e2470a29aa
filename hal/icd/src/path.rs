//! From what users type to elements of the ICD.

use wildmatch::WildMatch;

use crate::refusal::{list, nearest};
use crate::{Element, Icd, Kind, ParamId, Reason, Refusal};

const MOST_CANDIDATES: usize = 10;
const MANY_NAMESAKES: usize = 8;

impl Icd {
    /// An element's whole path.
    pub fn path(&self, element: Element) -> String {
        if let Some(aliases) = &self.aliases {
            return aliases.tree.path(aliases.named[&element]);
        }
        let mut segments: Vec<_> = self.ancestry(element).map(|element| self.name(element)).collect();
        segments.reverse();
        segments.join("/")
    }

    /// The whole paths of an element that end in `pattern`. One that SUTs share has a path for each of them.
    pub fn paths(&self, element: Element, pattern: &str) -> Vec<String> {
        let Some(aliases) = &self.aliases else { return vec![self.path(element)] };
        let names =
            aliases.tree.ending_in(pattern).into_iter().filter(|name| aliases.joined[name] == element);
        names.map(|name| aliases.tree.path(name)).collect()
    }

    /// The one element of the given kinds whose path ends in `path`.
    pub fn resolve(&self, path: &str, kinds: &[Kind]) -> Result<Element, Refusal> {
        self.resolve_among(path, kinds, |_| true)
    }

    /// The one parameter whose path ends in `path`.
    pub fn param(&self, path: &str) -> Result<ParamId, Refusal> {
        let param = self.resolve(path, &[Kind::Param])?.as_param();
        param.ok_or_else(|| Refusal::new(Reason::WrongType, format!("{path} is not a parameter")))
    }

    /// As [`Icd::resolve`], but where some matches are `wanted`, the others do not count.
    /// An unwanted element is still returned when it is all there is, so that the caller can say why it will not do.
    pub fn resolve_among(
        &self,
        path: &str,
        kinds: &[Kind],
        wanted: impl Fn(Element) -> bool,
    ) -> Result<Element, Refusal> {
        match self.matching(path, kinds, wanted)?[..] {
            [only] => Ok(only),
            ref several => {
                // A whole path has no longer form to tell it from the others.
                let whole = several.iter().copied().find(|&element| self.path(element) == path);
                whole.ok_or_else(|| {
                    let paths = list(several.iter().map(|&element| self.path(element)), MOST_CANDIDATES);
                    Refusal::new(Reason::Ambiguous, format!("`{path}` is ambiguous"))
                        .hint(format!("it could be {paths}"))
                        .blame(path)
                })
            }
        }
    }

    /// As [`Icd::resolve_among`], but a pattern with `*` or `?` in its segments may match several elements.
    pub fn glob(
        &self,
        pattern: &str,
        kinds: &[Kind],
        wanted: impl Fn(Element) -> bool,
    ) -> Result<Vec<Element>, Refusal> {
        if is_glob(pattern) {
            self.matching(pattern, kinds, wanted)
        } else {
            Ok(vec![self.resolve_among(pattern, kinds, wanted)?])
        }
    }

    /// An element, then its parent, and so on up to its SUT.
    pub fn ancestry(&self, element: Element) -> impl Iterator<Item = Element> {
        std::iter::successors(Some(element), |&element| self.parent(element))
    }

    /// Every element of the given kinds that `pattern` matches, or else every `wanted` one of those. Never none.
    pub fn matching(
        &self,
        pattern: &str,
        kinds: &[Kind],
        wanted: impl Fn(Element) -> bool,
    ) -> Result<Vec<Element>, Refusal> {
        if let Some(aliases) = &self.aliases {
            let wanted: &dyn Fn(Element) -> bool = &|name| wanted(aliases.joined[&name]);
            return Ok(aliases.follow(aliases.tree.matching_names(pattern, kinds, wanted)?));
        }
        self.matching_names(pattern, kinds, &wanted)
    }

    fn matching_names(
        &self,
        pattern: &str,
        kinds: &[Kind],
        wanted: &dyn Fn(Element) -> bool,
    ) -> Result<Vec<Element>, Refusal> {
        let named = self.ending_in(pattern);
        let fitting: Vec<_> =
            named.iter().copied().filter(|element| kinds.contains(&element.kind())).collect();
        if fitting.is_empty() {
            return Err(self.no_match(pattern, kinds, named.first().copied()).blame(pattern));
        }
        let best: Vec<_> = fitting.iter().copied().filter(|&element| wanted(element)).collect();
        Ok(if best.is_empty() { fitting } else { best })
    }

    fn ending_in(&self, pattern: &str) -> Vec<Element> {
        let segments: Vec<_> = pattern.rsplit('/').map(WildMatch::new).collect();
        let ends_so = |&element: &Element| {
            let mut ancestry = self.ancestry(element);
            segments
                .iter()
                .all(|segment| ancestry.next().is_some_and(|next| segment.matches(self.name(next))))
        };
        let last = last_segment(pattern);
        let named = self.names.get(last).map_or(&[][..], Vec::as_slice);
        match pattern.rsplit_once('/') {
            _ if is_glob(last) => self.elements().filter(ends_so).collect(),
            // Every message may have a `STATUS`: then its parent is the quicker way to one of them.
            Some((parent, _)) if named.len() > MANY_NAMESAKES && !is_glob(parent) => {
                let siblings = self.ending_in(parent).into_iter().flat_map(|parent| self.children(parent));
                siblings.filter(|&element| self.name(element) == last).collect()
            }
            _ => named.iter().copied().filter(ends_so).collect(),
        }
    }

    fn no_match(&self, pattern: &str, kinds: &[Kind], other_kind: Option<Element>) -> Refusal {
        let mut nouns = kinds.iter().map(|kind| kind.noun()).collect::<Vec<_>>().join(", ");
        if let Some(comma) = nouns.rfind(", ") {
            nouns.replace_range(comma..=comma, " or");
        }
        if let Some(other) = other_kind {
            let message = format!("{} is a {}, not a {nouns}", self.path(other), other.kind().noun());
            let inside = self.children(other).into_iter().filter(|child| kinds.contains(&child.kind()));
            let inside: Vec<_> = inside.map(|child| self.name(child)).collect();
            let refusal = Refusal::new(Reason::WrongType, message);
            return match inside.len() {
                0 => refusal,
                _ => refusal.hint(format!("it holds {}", list(inside.into_iter(), MOST_CANDIDATES))),
            };
        }
        let hint = match self.nearest_path(pattern, kinds) {
            Some(path) => format!("did you mean {path}?"),
            None => "`busctl list` shows the names in the ICD".into(),
        };
        Refusal::new(Reason::Unknown, format!("no {nouns} matches `{pattern}`")).hint(hint)
    }

    fn nearest_path(&self, pattern: &str, kinds: &[Kind]) -> Option<String> {
        let fits = |element: &Element| kinds.contains(&element.kind());
        let names = self.names.iter().filter(|(_, elements)| elements.iter().any(fits));
        let name = nearest(last_segment(pattern), names.map(|(name, _)| &**name))?;
        let paths =
            self.names[name].iter().filter(|element| fits(element)).map(|&element| self.path(element));
        paths.min_by_key(|path| strsim::levenshtein(path, pattern))
    }
}

fn is_glob(text: &str) -> bool {
    text.contains(['*', '?'])
}

fn last_segment(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, last)| last)
}
