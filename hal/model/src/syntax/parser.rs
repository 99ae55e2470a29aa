//! The statements of the language.

use avbus_icd::file::Problem;
use avbus_icd::{suggest, time};

use super::scanner::{Parsed, Scanner};
use super::{Action, Cue, Deed, Event, Item, Step};
use crate::files::Files;

const MAX_DEPTH: usize = 50;
const MAX_PROBLEMS: usize = 100;
const VERBS: [&str; 7] = ["set", "send", "stimulate", "inject", "clear", "trigger", "restart"];
const STATEMENTS: [&str; 8] = ["state", "var", "given", "when", "every", "output", "chain", "include"];
const OTHER_WORDS: [&str; 6] = ["start", "stop", "trace", "wait", "select", "goto"];

pub(super) struct Parser<'a> {
    scan: Scanner<'a>,
    depth: usize,
    problems: Vec<Problem>,
}

impl<'a> Parser<'a> {
    pub fn new(files: &'a Files, file: usize) -> Self {
        Self { scan: Scanner::new(files, file), depth: 0, problems: Vec::new() }
    }

    pub fn file(mut self, problems: &mut Vec<Problem>) -> Vec<Item> {
        let items = self.sequence(Self::item);
        problems.append(&mut self.problems);
        items
    }

    /// Parses up to a `}` or the end of the file, and goes on after each mistake.
    fn sequence<T>(&mut self, one: fn(&mut Self) -> Parsed<T>) -> Vec<T> {
        let mut all = Vec::new();
        while !(self.scan.rest().is_empty() || self.depth > 0 && self.scan.rest().starts_with('}')) {
            if self.problems.len() >= MAX_PROBLEMS {
                break;
            }
            let start = self.scan;
            if self.scan.eat(";") {
                continue;
            }
            match one(self) {
                Ok(parsed) => all.push(parsed),
                Err(problem) => {
                    self.problems.push(*problem);
                    self.scan.recover(start);
                }
            }
        }
        all
    }

    fn block<T>(&mut self, one: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let (files, opening) = (self.scan.files, self.scan.ahead(1));
        self.scan.expect("{", "a block goes in braces")?;
        if self.depth >= MAX_DEPTH {
            return Err(files.problem(opening, format!("blocks can be {MAX_DEPTH} deep"), "").into());
        }
        self.depth += 1;
        let all = self.sequence(one);
        self.depth -= 1;
        if self.scan.eat("}") || self.problems.len() >= MAX_PROBLEMS {
            return Ok(all);
        }
        Err(files.problem(opening, "this `{` is never closed", "end the block with `}`").into())
    }

    /// One thing and its `;`, or a block of them. Commas may part several.
    fn body<T>(&mut self, one: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        if self.scan.rest().starts_with('{') {
            return self.block(one);
        }
        let mut all = vec![one(self)?];
        while self.scan.is_after_comma() {
            all.push(one(self)?);
        }
        Ok(all)
    }

    fn item(&mut self) -> Parsed<Item> {
        let (start, word) = (self.scan.ahead(0), self.scan.word());
        if self.depth > 0 && ["include", "state", "var", "chain"].contains(&word) {
            let message = format!("`{word}` cannot be inside a block");
            return Err(self
                .scan
                .files
                .problem(start.part(0..word.len()), message, "move it to the top level")
                .into());
        }
        if self.scan.eat("include") {
            let path = self.scan.quoted('"', "a file's name", "write include \"other.model\";")?;
            self.scan.end()?;
            Ok(Item::Include { line: self.scan.since(start), path })
        } else if self.scan.eat("state") {
            self.state()
        } else if self.scan.eat("var") {
            let name = self.scan.name("the variable's name")?;
            self.scan.expect("=", "give it its first value: `var level = 0;`")?;
            let initial = self.scan.text("its first value")?;
            self.scan.end().map(|()| Item::Var { name, initial })
        } else if self.scan.eat("given") {
            Ok(Item::Given { condition: self.scan.text("a condition")?, items: self.block(Self::item)? })
        } else if self.scan.eat("output") {
            let param = self.scan.path("a parameter")?;
            self.scan.expect("=", "write `output PARAM = EXPR;`")?;
            let value = self.scan.text("a value")?;
            self.scan.end().map(|()| Item::Output { whole: self.scan.since(start), param, value })
        } else if self.scan.eat("chain") {
            Ok(Item::Chain { name: self.scan.name("the chain's name")?, steps: self.block(Self::step)? })
        } else if self.scan.eat("every") {
            let cue = Cue::Every(self.scan.text("a duration")?);
            let event = Event { span: self.scan.since(start), condition: None, cue };
            let actions = self.consequence(Self::action)?;
            Ok(Item::When { whole: self.scan.since(start), event, actions })
        } else if self.scan.eat("when") {
            let (event, actions) = (self.event()?, self.consequence(Self::action)?);
            Ok(Item::When { whole: self.scan.since(start), event, actions })
        } else {
            let actions = self.body(Self::action)?;
            let span = actions.last().map_or(start, |last| start.through(last.span));
            Ok(Item::When {
                whole: self.scan.since(start),
                event: Event { span, condition: None, cue: Cue::AtOnce },
                actions,
            })
        }
    }

    fn state(&mut self) -> Parsed<Item> {
        const HINT: &str = "write `state Alarm { Off, On } = Off;`";
        let name = self.scan.name("the variable's name")?;
        self.scan.expect("{", HINT)?;
        let mut states = Vec::new();
        while states.is_empty() || self.scan.eat(",") && !self.scan.rest().starts_with('}') {
            let is_final = self.scan.eat("final");
            states.push((self.scan.name("a state")?, is_final));
        }
        self.scan.expect("}", HINT)?;
        let initial = self.scan.eat("=").then(|| self.scan.name("its first state")).transpose()?;
        if initial.is_some() {
            self.scan.end()?;
        }
        Ok(Item::State { name, states, initial })
    }

    fn consequence<T>(&mut self, one: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        if !self.scan.rest().starts_with('{') {
            self.scan.expect("then", "write `when CONDITION then ACTION;`")?;
        }
        self.body(one)
    }

    fn event(&mut self) -> Parsed<Event> {
        let start = self.scan.ahead(0);
        let (condition, cue) = if self.scan.eat("after") {
            (None, Cue::After(self.scan.text("a duration")?))
        } else if self.scan.eat("receive") {
            let message = self.scan.path("a message")?;
            if self.scan.word() == "and" {
                return Err(self.scan.unexpected("`if`", "write `receive MESSAGE if CONDITION`"));
            }
            (self.scan.eat("if").then(|| self.scan.text("a condition")).transpose()?, Cue::Receive(message))
        } else {
            let text = self.scan.text("a condition")?;
            if self.scan.eat("for") {
                (Some(text), Cue::After(self.scan.text("a duration")?))
            } else if time::parse(self.scan.files.text(text)).is_ok() {
                (None, Cue::After(text))
            } else {
                (Some(text), Cue::AtOnce)
            }
        };
        Ok(Event { span: self.scan.since(start), condition, cue })
    }

    /// Takes the `,` or `;` after an action or a step.
    fn part(&mut self) -> Parsed<()> {
        if self.scan.eat(",") { Ok(()) } else { self.scan.end() }
    }

    fn action(&mut self) -> Parsed<Action> {
        let (before, word) = (self.scan, self.scan.word());
        let deed = if let Some(deed) = self.assignment()? {
            deed
        } else if self.scan.eat("start") {
            Deed::Start(self.scan.name("a chain")?)
        } else if self.scan.eat("stop") {
            Deed::Stop(self.scan.name("a chain")?)
        } else if self.scan.eat("trace") {
            Deed::Trace(self.scan.quoted('"', "a text", "write trace \"the level is {level}\";")?)
        } else if VERBS.contains(&word) {
            let verb = self.scan.verb();
            let mut set = before;
            match set.eat("set").then(|| set.path("a parameter")) {
                Some(Ok(param))
                    if set.eat("=") || !self.scan.files.text(verb).contains(['-', '*', '?', '\'']) =>
                {
                    self.scan = set;
                    Deed::Set { param, value: self.scan.text("a value")? }
                }
                _ => Deed::Verb,
            }
        } else {
            return Err(self.no_action(word));
        };
        let action = Action { span: self.scan.since(before.ahead(0)), deed };
        self.part().map(|()| action)
    }

    /// `Alarm -> On` or `level = 0`, if that is next.
    fn assignment(&mut self) -> Parsed<Option<Deed>> {
        let mut scan = self.scan;
        let deed = match scan.name("") {
            Ok(variable) if scan.eat("->") => Deed::Move { variable, state: scan.name("a state")? },
            Ok(variable) if !scan.rest().starts_with("==") && scan.eat("=") => {
                Deed::Assign { variable, value: scan.text("a value")? }
            }
            _ => return Ok(None),
        };
        self.scan = scan;
        Ok(Some(deed))
    }

    fn no_action(&self, word: &str) -> Box<Problem> {
        let hint = match word {
            "wait" | "select" | "goto" => format!("`{word}` is a step of a chain: `chain Name {{ … }}`"),
            "expect" | "always" => "a model checks nothing; a scenario does".into(),
            _ if STATEMENTS.contains(&word) => format!("`{word}` cannot be among actions or steps"),
            _ => suggest(word, STATEMENTS.into_iter().chain(VERBS).chain(OTHER_WORDS)),
        };
        self.scan.unexpected("a statement or an action", &hint)
    }

    fn step(&mut self) -> Parsed<Step> {
        let mut scan = self.scan;
        if let Ok(label) = scan.name("")
            && scan.eat(":")
        {
            self.scan = scan;
            return Ok(Step::Label(label));
        }
        let start = self.scan;
        let step = if self.scan.eat("goto") {
            let label = self.scan.name("a label")?;
            self.part().map(|()| Step::Goto(label))?
        } else if self.scan.eat("select") {
            Step::Select(self.block(Self::branch)?)
        } else if !self.scan.eat("wait") {
            Step::Action(self.action()?)
        } else if self.scan.eat("all") {
            Step::All(self.block(Self::awaited)?)
        } else if self.scan.eat("any") {
            Step::Select(self.block(Self::awaited)?.into_iter().map(|event| (event, Vec::new())).collect())
        } else {
            self.scan.eat("until");
            Step::Select(vec![(self.awaited()?, Vec::new())])
        };
        let is_empty = matches!(&step, Step::All(all) if all.is_empty())
            || matches!(&step, Step::Select(any) if any.is_empty());
        if is_empty && self.problems.is_empty() {
            return Err(self
                .scan
                .files
                .problem(self.scan.since(start.ahead(0)), "this waits for nothing", "name an event")
                .into());
        }
        Ok(step)
    }

    fn awaited(&mut self) -> Parsed<Event> {
        let event = self.event()?;
        self.part().map(|()| event)
    }

    fn branch(&mut self) -> Parsed<(Event, Vec<Step>)> {
        self.scan.expect("when", "each branch is `when EVENT then STEPS;`")?;
        Ok((self.event()?, self.consequence(Self::step)?))
    }
}
