//! `busctl monitor`

mod app;
mod cells;
mod detail;
mod feed;
mod prompt;
mod screen;
mod text;
mod tree;

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{sync::Arc, time::Duration};

use avbus::{Bench, Error, Failure, Part, Reason, Refusal, Result};
use clap::Subcommand;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyEventKind};

use self::{app::App, feed::Feed, tree::Tree};
use crate::options::stop_on_signals;
use crate::output::{SUCCESS, message};
use crate::{Context, Output};

/// How long the screen may lag behind the feed.
const KEY_WAIT: Duration = Duration::from_millis(20);

#[derive(Subcommand)]
pub enum Verb {
    /// Watch the running bench live in the terminal, set values and inject faults
    Monitor {
        /// Start with only the paths that contain these words or match these globs
        filter: Vec<String>,
    },
}

impl Verb {
    pub fn run(self, context: Context, output: &mut Output) -> Result<u8> {
        let Self::Monitor { filter } = self;
        if output.json || !io::stdout().is_terminal() {
            let refusal = Refusal::new(Reason::Unsupported, "the monitor needs a terminal, and has no JSON");
            return Err(refusal.hint("`get`, `status` and `dump` write to a file or a pipe").into());
        }
        let bench = Bench::connect(context.socket()?)?;
        let tree = Tree::new(feed::list(&bench)?);
        let feed = Feed::start(bench, Arc::clone(&tree.rows))?;
        let (mut app, stop) = (App::new(tree, feed, filter.join(" ")), stop_on_signals()?);

        let shown = ratatui::try_init().and_then(|mut terminal| show(&mut app, &mut terminal, &stop));
        let _ = ratatui::try_restore();
        let ended =
            shown.map_err(|error| Failure { part: Part::Runner, message: format!("terminal: {error}") })?;
        match ended {
            Some(Error::Bench(failure)) if failure.part == Part::Stopped => message(failure),
            Some(error) => return Err(error),
            None => app.feed.close(),
        }
        Ok(SUCCESS)
    }
}

/// Runs until the user leaves, or gives the reason why the feed has ended.
fn show(app: &mut App, terminal: &mut DefaultTerminal, stop: &AtomicBool) -> io::Result<Option<Error>> {
    let mut is_outdated = true;
    while !app.is_done && !stop.load(Ordering::Relaxed) {
        match app.refresh() {
            Ok(has_news) => is_outdated |= has_news,
            Err(error) => return Ok(Some(error)),
        }
        if std::mem::take(&mut is_outdated) {
            terminal.draw(|frame| screen::draw(app, frame))?;
            app.ask_for_view();
        }
        // All that was typed comes before the next frame, so that a held key does not run ahead of the screen.
        let mut wait = KEY_WAIT;
        while !app.is_done && event::poll(wait)? {
            if let Event::Key(key) = event::read()?
                && key.kind != KeyEventKind::Release
            {
                app.press(key);
            }
            (is_outdated, wait) = (true, Duration::ZERO);
        }
    }
    Ok(None)
}
