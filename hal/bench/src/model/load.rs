//! Compiling models, and seeing that a bench can do what they ask.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::sync::Arc;

use avbus_engine::{BusSetup, Command, Config, Engine, Owner, Plan, PortTraits, Role, Target};
use avbus_icd::file::{Problem, Problems, Source};
use avbus_icd::{Direction, Element, Icd, Lanes, Reason, Refusal};
use clap::Parser;

use super::{Crew, Form, Model, ModelFile, Models, trace::Tracer};
use crate::run::Station;
use crate::verbs::{Verb, refusal, shield_minus};
use crate::{Builder, Result};

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true, disable_help_subcommand = true)]
struct Words {
    #[command(subcommand)]
    verb: Verb,
}

fn read_verb(words: Vec<String>, folder: &Path) -> Result<Command, Refusal> {
    Words::try_parse_from(words.into_iter().map(shield_minus))
        .map_err(|error| refusal(&error))?
        .verb
        .command(folder)
}

impl ModelFile {
    fn compile(self, icd: &Arc<Icd>) -> Result<Model, Problems> {
        let source = match self.0 {
            Form::Path(path) => Source::read(&path)?,
            Form::Text(source) => source,
            Form::Compiled(model) => {
                let shape = |icd: &Icd| {
                    let sizes = icd.buses().map(|(_, bus)| bus.messages.len());
                    (Vec::from_iter(icd.suts().iter().map(|sut| sut.fingerprint)), Vec::from_iter(sizes))
                };
                if shape(model.icd()) == shape(icd) {
                    return Ok(model);
                }
                let mut problem = Problem::default();
                problem.file = model.name().into();
                problem.message = "was compiled against other ICDs than this bench has".into();
                return Err(Problems(vec![problem]));
            }
        };
        Model::compile(source, icd.clone(), &read_verb)
    }
}

/// What `engine` has against a model's outputs and verbs.
fn objections(model: &Model, engine: &mut Engine, as_unit: bool) -> Vec<Problem> {
    let set = |(param, _)| Command::Set {
        target: Target::Resolved(Element::Param(param)),
        value: None,
        status: None,
    };
    let sets: Vec<_> = model.driven().map(set).collect();
    // The faults first, since a model may clear one above the line that injects it.
    let mut verbs: Vec<_> = model.commands().cloned().enumerate().collect();
    verbs.sort_by_key(|(_, command)| !matches!(command, Command::Inject(_)));
    let (places, verbs): (Vec<_>, Vec<_>) = verbs.into_iter().unzip();
    let mut refused = |commands: &[Command]| {
        let plan = Plan::new(engine.config(), commands).dry_run();
        engine.execute(0, Owner(0), plan).err().unwrap_or_default().into_iter().map(|refused| {
            let hint = match refused.refusal.reason {
                Reason::WrongDirection if as_unit => {
                    "a unit sends what its bench sends; the SUT's model goes with --model"
                }
                Reason::WrongDirection => {
                    "the SUT's model sends what is from-sut; a neighbour's goes with --unit"
                }
                _ => return (refused.index, refused.refusal),
            };
            (refused.index, refused.refusal.hint(hint))
        })
    };
    let mut problems: Vec<_> =
        refused(&sets).map(|(place, refusal)| model.blame_driven(place, refusal)).collect();
    problems.extend(refused(&verbs).map(|(place, refusal)| model.blame_command(places[place], refusal)));
    for (place, (param, _)) in
        model.driven().enumerate().filter(|(_, (param, _))| model.icd()[*param].auto.is_some())
    {
        let message = format!("{} is filled in for every message", model.icd()[param].name);
        let refusal = Refusal::new(Reason::Conflict, message).hint("leave it to its `auto` in the ICD");
        problems.push(model.blame_driven(place, refusal));
    }
    problems
}

/// A bench's models, for many benches with the same ICDs on any thread.
pub(crate) struct CompiledModels {
    suts: Vec<Model>,
    units: Vec<Model>,
}

impl CompiledModels {
    /// Changes with the text of any of their files.
    pub fn fingerprint(&self) -> u64 {
        let texts = |models: &[Model]| {
            Vec::from_iter(models.iter().map(|model| Vec::from_iter(model.texts().map(String::from))))
        };
        BuildHasherDefault::<DefaultHasher>::default().hash_one([texts(&self.suts), texts(&self.units)])
    }
}

impl Models {
    pub(crate) fn compiled(&self, icd: &Arc<Icd>) -> Result<CompiledModels> {
        let compile = |files: &[ModelFile]| {
            files.iter().map(|file| file.clone().compile(icd)).collect::<Result<_, _>>()
        };
        Ok(CompiledModels { suts: compile(&self.suts)?, units: compile(&self.units)? })
    }

    /// Puts these in place of its own. Their traces go nowhere, unless there is a listener.
    pub(crate) fn reuse(&mut self, CompiledModels { suts, units }: &CompiledModels) {
        [self.suts, self.units] =
            [suts, units].map(|models| models.iter().map(ModelFile::compiled).collect());
        self.listener.get_or_insert_with(|| Box::new(drop));
    }

    /// Puts the units at the bench's end of the buses, and the SUT's models at the `far` one if there is one.
    pub(crate) fn board(
        self,
        bench: &mut Station,
        mut far: Option<&mut Station>,
        real_time: bool,
    ) -> Result<(Option<Crew>, Option<Crew>)> {
        if self.suts.is_empty() && self.units.is_empty() {
            return Ok((None, None));
        }
        let icd = bench.engine.config().icd.clone();
        let (mut near_models, mut far_models, mut problems) = (Vec::<Model>::new(), Vec::new(), Vec::new());
        let files = self
            .suts
            .into_iter()
            .map(|file| (file, false))
            .chain(self.units.into_iter().map(|file| (file, true)));
        for (file, as_unit) in files {
            let Ok(model) = file.compile(&icd).map_err(|more| problems.extend(more.0)) else { continue };
            let (station, models) = match far.as_deref_mut().filter(|_| !as_unit) {
                Some(far) => (far, &mut far_models),
                None => (&mut *bench, &mut near_models),
            };
            problems.extend(objections(&model, &mut station.engine, as_unit));
            problems.extend(models.iter().flat_map(|earlier| contested(&model, earlier)));
            models.push(model);
        }
        Problems::check(problems)?;
        let tracer = Tracer::new(self.listener, real_time)?;
        let crew = |models: Vec<Model>, station| {
            (!models.is_empty()).then(|| Crew::new(models, station, tracer.clone()))
        };
        Ok((crew(near_models, bench).transpose()?, far.and_then(|far| crew(far_models, far)).transpose()?))
    }
}

/// An output has one owner. Several models may `set` one parameter.
fn contested(model: &Model, other: &Model) -> Vec<Problem> {
    let shared = model.driven().enumerate().filter(|&(_, (param, is_output))| {
        other.driven().any(|(theirs, is_their_output)| theirs == param && (is_output || is_their_output))
    });
    let refusal = Refusal::new(Reason::Conflict, format!("{} drives this parameter too", other.name()));
    shared
        .map(|(place, _)| model.blame_driven(place, refusal.clone().hint("leave it to one of them")))
        .collect()
}

impl Builder {
    /// Compiles a model against this bench's ICDs, to check it, draw it, write its tests, or run it many times.
    /// It opens no port.
    pub fn load_model(self, file: impl Into<ModelFile>) -> Result<Model> {
        let bus_types = self.bus_types.clone();
        let icd = Arc::new(self.load_icd()?);
        let model = file.into().compile(&icd)?;
        let setups = icd.buses().filter_map(|(_, bus)| {
            let bus_type = bus_types.iter().find(|bus_type| bus_type.name() == bus.type_name)?.clone();
            let traits = PortTraits { lanes: Lanes::first(bus.lanes.len()), ..PortTraits::default() };
            Some(BusSetup { bus_type, port: "virtual".into(), traits, inline: None })
        });
        let as_unit = model.sends() == Some(Direction::ToSut);
        let role = if as_unit { Role::Tester } else { Role::Sut };
        let config = Config { icd: icd.clone(), role, buses: setups.collect(), stand_in: false, seed: 0 };
        // An ICD may say too little to play the SUT, and still enough to test it.
        if let Ok(mut engine) = Engine::new(Arc::new(config)) {
            Problems::check(objections(&model, &mut engine, as_unit))?;
        }
        Ok(model)
    }
}
