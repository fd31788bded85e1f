//! The worker: it holds the case, checks its functions a slice at a time, and answers the page between slices.

use crate::assets;
use crate::protocol::{Export, FileHandle, Reply, Request};
use gloo::timers::future::TimeoutFuture;
use gloo::worker::{HandlerId, Worker, WorkerScope};
use regscope_core::Verdict;
use regscope_formats::{Case, InputError, Options, Source, Unit, install_table, print_ra};
use regscope_view::data::Bookmark;
use regscope_view::{Viewer, dot, link, svg};
use std::collections::BTreeSet;

const SLICE_MILLISECONDS: f64 = 60.0;

#[derive(Default)]
pub struct Checker {
    case: Case,
    /// The request that opened the case.
    ticket: u32,
    /// The last request to open one, which outdates any that is still being read.
    latest_ticket: u32,
    checked: usize,
    viewer: Option<Viewer>,
}

pub enum Event {
    Read { page: HandlerId, ticket: u32, case: Box<Case>, bookmark: Option<Bookmark> },
    Continue { page: HandlerId, ticket: u32 },
}

async fn read(FileHandle(file): FileHandle) -> Result<Source, InputError> {
    let name = file.name();
    Source::check_size(&name, file.size() as u64)?;
    let bytes = gloo::file::futures::read_as_bytes(&gloo::file::File::from(file)).await;
    let unreadable = |error| {
        InputError::new(format!("cannot read it: {error}"))
            .in_file(&name)
            .with_help("open it again; for a folder, open the files in it")
    };
    Source::decode(&name, &bytes.map_err(unreadable)?)
}

/// A table that cannot be had leaves its functions inconclusive, and their finding says so.
async fn load_tables(case: &Case) {
    for name in BTreeSet::from_iter(case.units.iter().filter_map(Unit::missing_table)) {
        if let Some(text) = assets::fetch(&format!("tables/{name}.txt")).await {
            install_table(name, text);
        }
    }
}

fn verdict(unit: &Unit) -> Result<Verdict, InputError> {
    unit.lower().map(|function| regscope_core::verdict(&function))
}

impl Worker for Checker {
    type Message = Event;
    type Input = Request;
    type Output = Reply;

    fn create(_: &WorkerScope<Self>) -> Self {
        Self::default()
    }

    fn received(&mut self, scope: &WorkerScope<Self>, request: Request, page: HandlerId) {
        let reply = match (request, &mut self.viewer) {
            (Request::Open { ticket, files, target }, _) => {
                self.latest_ticket = ticket;
                return scope.send_future(async move {
                    let mut sources = Vec::new();
                    for file in files {
                        sources.push(read(file).await);
                    }
                    let (case, bookmark) = link::read_case(sources, &Options { format: None, target });
                    load_tables(&case).await;
                    Event::Read { page, ticket, case: Box::new(case), bookmark }
                });
            }
            (Request::Show { function, bookmark }, _) => self.show(function, bookmark),
            (Request::Frame(cursor), viewer) => {
                Reply::Frame(Box::new(viewer.as_mut().map(|viewer| viewer.frame(&cursor)).unwrap_or_default()))
            }
            (_, None) => return,
            (Request::Search(query), Some(viewer)) => Reply::Found(viewer.search(&query)),
            (Request::Pack, Some(viewer)) => Reply::Packed(link::pack(viewer.unit())),
            (Request::Export(kind), Some(viewer)) => export(viewer, kind),
        };
        scope.respond(page, reply);
    }

    fn update(&mut self, scope: &WorkerScope<Self>, event: Event) {
        match event {
            Event::Read { page, ticket, case, bookmark } if ticket == self.latest_ticket => {
                self.open(ticket, *case, bookmark).into_iter().for_each(|reply| scope.respond(page, reply));
                scope.send_message(Event::Continue { page, ticket });
            }
            Event::Continue { page, ticket } if ticket == self.ticket && self.checked < self.case.units.len() => {
                scope.respond(page, Reply::Checked(self.check_slice()));
                // A timer, so that the page's requests get their turn.
                scope.send_future(async move {
                    TimeoutFuture::new(0).await;
                    Event::Continue { page, ticket }
                });
            }
            Event::Read { .. } | Event::Continue { .. } => {}
        }
    }
}

impl Checker {
    fn open(&mut self, ticket: u32, case: Case, bookmark: Option<Bookmark>) -> Vec<Reply> {
        let mut verdicts = Vec::new();
        let is_readable = case.units.iter().any(|unit| {
            verdicts.push(verdict(unit));
            verdicts.last().is_some_and(Result::is_ok)
        });
        if !is_readable {
            let errors = case.errors.into_iter().chain(verdicts.into_iter().filter_map(Result::err)).collect();
            return vec![Reply::Refused { ticket, errors }];
        }
        *self = Self { case, ticket, latest_ticket: ticket, checked: verdicts.len(), viewer: None };
        let opened = Reply::Opened {
            ticket,
            files: self.case.sources.iter().map(|source| source.name.clone()).collect(),
            functions: self.case.units.iter().map(|unit| unit.name.clone()).collect(),
            errors: self.case.errors.clone(),
            bookmark,
        };
        // A small case is checked whole before the page hears of it, so that it opens at its fault straight away.
        verdicts.extend(self.check_slice());
        vec![opened, Reply::Checked(verdicts)]
    }

    fn check_slice(&mut self) -> Vec<Result<Verdict, InputError>> {
        let deadline = js_sys::Date::now() + SLICE_MILLISECONDS;
        let mut verdicts = Vec::new();
        for unit in &self.case.units[self.checked..] {
            verdicts.push(verdict(unit));
            if js_sys::Date::now() > deadline {
                break;
            }
        }
        self.checked += verdicts.len();
        verdicts
    }

    fn show(&mut self, function: usize, bookmark: Bookmark) -> Reply {
        let unit = self.case.units.get(function).ok_or_else(|| InputError::new("the case has no such function"));
        match unit.and_then(|unit| Viewer::new(unit, bookmark.density)) {
            Ok(viewer) => {
                let viewer = self.viewer.insert(viewer);
                Reply::Shown {
                    function,
                    overview: Box::new(viewer.overview()),
                    step: viewer.resolve(&bookmark),
                    bookmark,
                }
            }
            Err(error) => Reply::Unshowable(error),
        }
    }
}

fn export(viewer: &mut Viewer, kind: Export) -> Reply {
    let (extension, text) = match kind {
        Export::Svg => ("svg", svg::render(viewer)),
        Export::Dot => ("dot", dot::render(viewer.function())),
        Export::Ra => ("ra", viewer.unit().ra_text().unwrap_or_else(|| print_ra(viewer.function()))),
    };
    let stem: String =
        viewer.function().name.chars().take(100).map(|c| if c.is_alphanumeric() { c } else { '_' }).collect();
    Reply::Exported { file_name: format!("{stem}.{extension}"), text }
}
