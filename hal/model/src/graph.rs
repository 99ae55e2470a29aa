//! A picture of a model's states and transitions.

use std::fmt::Write;

use crate::Model;
use crate::program::{Deed, Program, Role, Rule, STOPPED};
use crate::search::{Space, can_hold};

/// A state variable or a chain.
struct Cluster {
    slot: usize,
    name: String,
    /// Each with whether it is final.
    states: Vec<(String, bool)>,
    initial: usize,
    edges: Vec<Edge>,
}

struct Edge {
    /// None for any state.
    from: Option<usize>,
    to: usize,
    lines: Vec<String>,
}

impl Cluster {
    fn node(&self, state: Option<usize>) -> String {
        state.map_or_else(|| format!("v{}_any", self.slot), |state| format!("v{}_{state}", self.slot))
    }

    fn has_any(&self) -> bool {
        self.edges.iter().any(|edge| edge.from.is_none())
    }
}

fn clusters(program: &Program) -> Vec<Cluster> {
    let (facts, space) = (&program.facts, Space::new(program));
    let drawn = facts.slots.iter().enumerate().filter(|(_, it)| matches!(it.role, Role::State | Role::Chain));
    let cluster = |(slot, it): (usize, &crate::program::Slot)| {
        let is_chain = it.role == Role::Chain;
        let name = |(state, &(span, is_final))| match state {
            STOPPED if is_chain => ("stopped".into(), is_final),
            _ if is_chain => (format!("line {}", facts.files.problem(span, "", "").line), is_final),
            _ => (facts.files.text(span).into(), is_final),
        };
        let edges = program.rules.iter().flat_map(|rule| edges(program, &space, rule, slot)).collect();
        let title = format!("{}{}", if is_chain { "chain " } else { "" }, facts.variables[slot].name);
        Cluster {
            slot,
            name: title,
            states: it.states.iter().enumerate().map(name).collect(),
            initial: it.initial as usize,
            edges,
        }
    };
    drawn.map(cluster).collect()
}

fn edges(program: &Program, space: &Space, rule: &Rule, slot: usize) -> Vec<Edge> {
    let (files, count) = (&program.facts.files, program.facts.slots[slot].states.len());
    let home = program.needs(rule).find(|state| state.0 == slot).map(|state| state.1);
    let target =
        rule.deeds().filter_map(Deed::target).filter(|target| target.0 == slot).last().map(|target| target.1);
    // What a state does without leaving, such as one event of `wait all`, is a loop on it.
    let stays = home.filter(|_| {
        rule.deeds().filter_map(Deed::target).all(|target| program.facts.slots[target.0].role == Role::Latch)
    });
    let Some(to) = target.or(stays) else { return Vec::new() };
    let sources: Vec<_> = match home {
        Some(home) => vec![Some(home)],
        None => (0..count)
            .filter(|&state| can_hold(program, space, &[rule], Some((slot, state))))
            .map(Some)
            .collect(),
    };

    let is_only_home = |given: &&usize| {
        let formula = &program.formulas[**given];
        let reads = formula.expression.reads();
        reads.variables == [slot] && reads.inputs.is_empty() && reads.clocked.is_empty()
    };
    let givens = rule
        .givens
        .iter()
        .filter(|given| !is_only_home(given))
        .map(|&given| format!("[{}]", files.quote(program.formulas[given].span)));
    let has_event = rule.condition.is_some() || rule.duration.is_some() || rule.awaited().is_some();
    let others =
        rule.actions.iter().filter(|action| !matches!(action.deed, Deed::Move(target) if target.0 == slot));
    let actions = others.filter_map(|action| Some(format!("/ {}", files.quote(action.span?))));
    let lines: Vec<_> = givens.chain(has_event.then(|| files.quote(rule.span))).chain(actions).collect();
    let sources = if home.is_none() && sources.len() == count { vec![None] } else { sources };
    sources.into_iter().map(|from| Edge { from, to, lines: lines.clone() }).collect()
}

impl Model {
    /// Its state variables and chains, in the language of Graphviz.
    pub fn dot(&self) -> String {
        let quoted = |lines: &[String]| {
            let lines: Vec<_> = lines
                .iter()
                .map(|line| line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"))
                .collect();
            format!("\"{}\"", lines.join("\\n"))
        };
        let mut text =
            String::from("digraph model {\n  node [shape=box, style=rounded];\n  edge [fontsize=11];\n");
        for cluster in clusters(&self.program) {
            let slot = cluster.slot;
            let _ = writeln!(
                text,
                "  subgraph cluster_{slot} {{\n    label={};",
                quoted(std::slice::from_ref(&cluster.name))
            );
            let _ = writeln!(
                text,
                "    v{slot}_start [shape=point];\n    v{slot}_start -> {};",
                cluster.node(Some(cluster.initial))
            );
            if cluster.has_any() {
                let _ = writeln!(
                    text,
                    "    {} [label=\"any state\", style=\"rounded,dashed\"];",
                    cluster.node(None)
                );
            }
            for (state, (name, is_final)) in cluster.states.iter().enumerate() {
                let border = if *is_final { ", peripheries=2" } else { "" };
                let _ = writeln!(
                    text,
                    "    {} [label={}{border}];",
                    cluster.node(Some(state)),
                    quoted(std::slice::from_ref(name))
                );
            }
            for Edge { from, to, lines } in &cluster.edges {
                let _ = writeln!(
                    text,
                    "    {} -> {} [label={}];",
                    cluster.node(*from),
                    cluster.node(Some(*to)),
                    quoted(lines)
                );
            }
            text += "  }\n";
        }
        text + "}\n"
    }

    /// The same as a Mermaid state diagram.
    pub fn mermaid(&self) -> String {
        // Mermaid reads many signs as its own, and has a code for each.
        let plain = |text: &String| -> String {
            let is_plain = |sign: char| sign.is_alphanumeric() || " _.,()=+*/-!".contains(sign);
            text.chars()
                .map(|sign| if is_plain(sign) { sign.into() } else { format!("#{};", u32::from(sign)) })
                .collect()
        };
        let mut text = String::from("stateDiagram-v2\n");
        for cluster in clusters(&self.program) {
            let slot = cluster.slot;
            let _ = writeln!(text, "  state \"{}\" as v{slot}\n  state v{slot} {{", plain(&cluster.name));
            if cluster.has_any() {
                let _ = writeln!(text, "    state \"any state\" as {}", cluster.node(None));
            }
            for (state, (name, is_final)) in cluster.states.iter().enumerate() {
                let node = cluster.node(Some(state));
                let _ = writeln!(text, "    state \"{}\" as {node}", plain(name));
                text.extend(is_final.then(|| format!("    {node} --> [*]\n")));
            }
            let _ = writeln!(text, "    [*] --> {}", cluster.node(Some(cluster.initial)));
            for Edge { from, to, lines } in &cluster.edges {
                let label = Vec::from_iter(lines.iter().map(plain)).join("<br>");
                let label = if label.is_empty() { label } else { format!(" : {label}") };
                let _ = writeln!(text, "    {} --> {}{label}", cluster.node(*from), cluster.node(Some(*to)));
            }
            text += "  }\n";
        }
        text
    }
}
