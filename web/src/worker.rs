//! The worker: it holds the case, checks its functions a slice at a time, and answers the page between slices.

use crate::protocol::{Baseline, Export, Judgement, Name, Reply, Request};
use crate::reading::{self, Batch, Reader};
use gloo::timers::future::TimeoutFuture;
use gloo::worker::{HandlerId, Worker, WorkerScope};
use regscope_core::Verdict;
use regscope_core::ir::Function;
use regscope_formats::{Case, InputError, Options, Review, Unit, install_table, print_ra};
use regscope_view::choice::Interest;
use regscope_view::data::Bookmark;
use regscope_view::{Draft, Landmark, Pipeline, Viewer, compare, dot, link, plant, svg, symbols};
use std::collections::BTreeMap;

const SLICE_MILLISECONDS: f64 = 60.0;
const EDITED: &str = "This function was edited in regscope, so it is not what the compiler wrote.";

#[derive(Default)]
pub struct Checker {
    case: Case,
    /// The request that opened the case.
    ticket: u32,
    /// The last request to open one, which outdates any that is still being read.
    latest_ticket: u32,
    /// For the rest of the file. It is asked only when all that is listed has been checked.
    reader: Option<Box<Reader>>,
    checked: usize,
    is_stopped: bool,
    viewer: Option<Viewer>,
    /// The function that the viewer has.
    shown: usize,
    /// The pass of it.
    shown_pass: Option<usize>,
    /// For each function and pass whose text has been edited.
    edited_verdicts: BTreeMap<(usize, usize), Verdict>,
    /// The checked function that is likeliest to be shown, with its interest, so that it is not read twice.
    likeliest: Option<(usize, Interest, Function)>,
}

pub enum Event {
    Arrived(Box<Arrival>),
    /// A further batch of the case that is open.
    Read {
        page: HandlerId,
        ticket: u32,
        batch: Box<Batch>,
    },
    Continue {
        page: HandlerId,
        ticket: u32,
    },
    Answer(HandlerId, Box<Reply>),
}

/// A case on its way in.
pub struct Arrival {
    page: HandlerId,
    ticket: u32,
    /// All that has been read of it.
    batch: Batch,
    waits_for_all: bool,
    /// Those of its first functions, up to one that can be read.
    verdicts: Vec<Judgement>,
}

fn names(units: &[Unit]) -> Vec<Name> {
    let name = |unit: &Unit| Name {
        demangled: symbols::demangle(&unit.name),
        symbol: unit.name.clone(),
        file: unit.spans.last().map(|span| span.source.name.clone()).unwrap_or_default(),
    };
    units.iter().map(name).collect()
}

fn comparison(unit: &Unit, pass: Option<&str>, others: &[Unit], errors: &[InputError]) -> Reply {
    let baseline = regscope_view::baseline(unit, others).map_err(|missing| errors.first().cloned().unwrap_or(missing));
    let compared = baseline.and_then(|baseline| {
        let same_pass = pass.and_then(|pass| baseline.at_pass(Pipeline::new(baseline, Some(pass)).current?));
        compare([unit, same_pass.as_ref().unwrap_or(baseline)])
    });
    compared.map_or_else(Reply::Failed, |comparison| Reply::Compared(Box::new(comparison)))
}

fn judge(units: &[Unit], index: usize, likeliest: &mut Option<(usize, Interest, Function)>) -> Judgement {
    if units[index].passes().len() > 1 && units[index].review().is_some_and(Review::is_valid) {
        return Ok((Verdict::Valid, Interest::Passes));
    }
    let function = units[index].lower()?;
    let verdict = regscope_core::verdict(&function);
    let interest = Interest::of(&function, verdict);
    if likeliest.as_ref().is_none_or(|(_, highest, _)| interest > *highest) {
        *likeliest = Some((index, interest, function));
    }
    Ok((verdict, interest))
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
            (Request::Open { ticket, files, options, waits_for_all }, _) => {
                self.latest_ticket = ticket;
                return scope.send_future(async move {
                    let batch = reading::first_batch(files, options).await;
                    Event::Arrived(Box::new(Arrival { page, ticket, batch, waits_for_all, verdicts: Vec::new() }))
                });
            }
            (Request::Show { function, bookmark, draft }, _) => {
                let refusal = if draft.is_some() { Reply::BadDraft } else { Reply::Failed };
                self.show(function, bookmark, draft, None).unwrap_or_else(refusal)
            }
            (Request::ShowPass(mut bookmark), Some(viewer)) => {
                let landmark = bookmark.selection.take().map(|selection| viewer.landmark(selection));
                self.show(self.shown, bookmark, None, landmark).unwrap_or_else(Reply::Failed)
            }
            (Request::Table(name, text), _) => {
                install_table(&name, text);
                return;
            }
            (Request::Stop, _) => {
                (self.is_stopped, self.reader) = (true, None);
                return;
            }
            (Request::Frame(cursor), viewer) => {
                let frame = viewer.as_mut().map(|viewer| viewer.frame(&cursor)).unwrap_or_default();
                Reply::Frame(cursor, Box::new(frame))
            }
            (_, None) => return,
            (Request::Search(query), Some(viewer)) => Reply::Found(viewer.search(&query)),
            (Request::Pack, Some(viewer)) => Reply::Packed(link::pack(viewer.unit())),
            (Request::Export { kind, bookmark, page, is_edited }, Some(viewer)) => {
                export(viewer, kind, &bookmark, &page, is_edited).unwrap_or_else(Reply::Failed)
            }
            (Request::Repair(finding), Some(viewer)) => Reply::Repairs(finding, viewer.repairs(finding)),
            (Request::Plant(draft, seed), _) => {
                let robust = || InputError::new("no small change to this function's text makes it invalid");
                let planted = draft.read().and_then(|unit| plant(&unit, seed).ok_or_else(robust));
                planted.map_or_else(Reply::Failed, Reply::Planted)
            }
            (Request::Accuse(suspect, sound), Some(viewer)) => {
                let sound = sound.and_then(|draft| draft.read().ok()?.lower().ok());
                Reply::Judged(viewer.accuse(suspect.trim(), sound.as_ref()))
            }
            (Request::Run(finding), Some(viewer)) => Reply::Ran(viewer.run(finding)),
            (Request::Locate(line), Some(viewer)) => match viewer.locate(line) {
                Some(selection) => Reply::Located(selection),
                None => return,
            },
            (Request::Compare(Baseline::Function(index), pass), Some(viewer)) => {
                comparison(viewer.unit(), pass.as_deref(), self.case.units.get(index..=index).unwrap_or_default(), &[])
            }
            (Request::Compare(Baseline::Files(files), pass), Some(viewer)) => {
                let unit = viewer.unit().clone();
                return scope.send_future(async move {
                    let case = reading::whole(files, &Options::default()).await.case;
                    Event::Answer(page, Box::new(comparison(&unit, pass.as_deref(), &case.units, &case.errors)))
                });
            }
        };
        scope.respond(page, reply);
    }

    fn update(&mut self, scope: &WorkerScope<Self>, event: Event) {
        match event {
            Event::Arrived(arrival) if arrival.ticket == self.latest_ticket => self.arrived(scope, arrival),
            Event::Read { .. } | Event::Continue { .. } if self.is_stopped => {}
            Event::Read { page, ticket, batch } if ticket == self.ticket => {
                let Batch { case: Case { units, errors, .. }, reader, .. } = *batch;
                scope.respond(page, Reply::Listed { functions: names(&units), errors, is_last: reader.is_none() });
                self.case.units.extend(units);
                self.reader = reader;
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
            Event::Continue { page, ticket } if ticket == self.ticket => {
                if let Some(reader) = self.reader.take() {
                    scope.send_future(async move {
                        TimeoutFuture::new(0).await;
                        Event::Read { page, ticket, batch: Box::new(reader.next().await) }
                    });
                }
            }
            Event::Answer(page, reply) => scope.respond(page, *reply),
            Event::Arrived(_) | Event::Read { .. } | Event::Continue { .. } => {}
        }
    }
}

impl Checker {
    /// Reads on until a function proves readable. Only then does the case replace the one that is open.
    fn arrived(&mut self, scope: &WorkerScope<Self>, mut arrival: Box<Arrival>) {
        let (units, verdicts, mut likeliest) = (&arrival.batch.case.units, &mut arrival.verdicts, None);
        while verdicts.len() < units.len() && verdicts.last().is_none_or(Result::is_err) {
            verdicts.push(judge(units, verdicts.len(), &mut likeliest));
        }
        let is_readable = verdicts.last().is_some_and(Result::is_ok);
        if (arrival.waits_for_all || !is_readable)
            && let Some(reader) = arrival.batch.reader.take()
        {
            return scope.send_future(async move {
                arrival.batch.append(reader.next().await);
                Event::Arrived(arrival)
            });
        }
        let Arrival { page, ticket, batch: Batch { case, bookmark, reader }, mut verdicts, .. } = *arrival;
        if !is_readable {
            let errors = case.errors.into_iter().chain(verdicts.into_iter().filter_map(Result::err)).collect();
            return scope.respond(page, Reply::Refused { ticket, errors });
        }
        let opened = Reply::Opened {
            ticket,
            files: case.sources.iter().map(|source| source.name.clone()).collect(),
            functions: names(&case.units),
            errors: case.errors.clone(),
            notice: case.notice(),
            bookmark,
        };
        *self =
            Self { case, ticket, latest_ticket: ticket, reader, checked: verdicts.len(), likeliest, ..Self::default() };
        // A small case is checked whole before the page hears of it, so that it opens at its fault straight away.
        verdicts.extend(self.check_slice());
        scope.respond(page, opened);
        if self.reader.is_some() {
            scope.respond(page, Reply::Reading);
        }
        scope.respond(page, Reply::Checked(verdicts));
        scope.send_message(Event::Continue { page, ticket });
    }

    fn check_slice(&mut self) -> Vec<Judgement> {
        let deadline = js_sys::Date::now() + SLICE_MILLISECONDS;
        let mut verdicts = Vec::new();
        for index in self.checked..self.case.units.len() {
            verdicts.push(judge(&self.case.units, index, &mut self.likeliest));
            if js_sys::Date::now() > deadline {
                break;
            }
        }
        self.checked += verdicts.len();
        verdicts
    }

    /// `landmark` gives the selection.
    fn show(
        &mut self,
        function: usize,
        mut bookmark: Bookmark,
        draft: Option<Draft>,
        landmark: Option<Landmark>,
    ) -> Result<Reply, InputError> {
        let whole = self.case.units.get(function).ok_or_else(|| InputError::new("the case has no such function"))?;
        let mut pipeline = Pipeline::new(whole, bookmark.pass.as_deref());
        let pass = pipeline.current;
        let listed = pass.and_then(|pass| whole.at_pass(pass)).unwrap_or_else(|| whole.clone());
        let is_on_show = (self.shown, self.shown_pass) == (function, pass);
        let current = self.viewer.as_ref().filter(|_| is_on_show).map(|viewer| viewer.unit().clone());
        let original = current.is_none().then(|| Box::new(Draft::of(&listed)));
        let is_edit = draft.is_some();
        let is_as_checked = !is_edit && current.is_none() && pass.is_none();
        let unit = draft.map(|draft| draft.read()).transpose()?.or(current).unwrap_or(listed);
        let lowered = self.likeliest.take_if(|(index, ..)| *index == function).filter(|_| is_as_checked);
        let lowered = lowered.map_or_else(|| unit.lower(), |(.., lowered)| Ok(lowered))?;
        if let Some(landmark) = landmark {
            bookmark.selection = landmark.find(&lowered);
        }
        // Two large functions at once may not fit.
        self.viewer = None;
        let viewer = self.viewer.insert(Viewer::of_lowered(&unit, lowered, &bookmark));
        (self.shown, self.shown_pass) = (function, pass);
        let overview = Box::new(viewer.overview());

        if let Some(pass) = pass.filter(|_| is_edit) {
            self.edited_verdicts.insert((function, pass), overview.verdict);
        }
        for (&(_, pass), &verdict) in self.edited_verdicts.range((function, 0)..(function + 1, 0)) {
            pipeline.amend(pass, verdict);
        }
        let verdict = match (pipeline.verdict(), pass) {
            (Some(verdict), _) => verdict,
            (None, None) => overview.verdict,
            (None, Some(_)) => regscope_core::verdict(&whole.lower_without_text()?),
        };
        Ok(Reply::Shown {
            function,
            verdict,
            pipeline: Box::new(pipeline),
            overview,
            step: viewer.resolve(&bookmark),
            bookmark,
            original,
        })
    }
}

fn export(
    viewer: &mut Viewer,
    kind: Export,
    bookmark: &Bookmark,
    page: &str,
    is_edited: bool,
) -> Result<Reply, InputError> {
    let (extension, text) = match kind {
        Export::Svg => ("svg", svg::render(viewer, bookmark.finding)),
        Export::Dot => ("dot", dot::render(viewer.function())?),
        Export::Ra => ("ra", viewer.unit().ra_text().unwrap_or_else(|| print_ra(viewer.function()))),
        Export::Reduced => ("reduced.ra", viewer.reduce(bookmark.finding)?),
        Export::Markdown => {
            let link = link::url(page, viewer.unit(), &Bookmark { finding: bookmark.finding, ..Bookmark::default() });
            ("md", viewer.markdown(bookmark.finding, Some(&link)))
        }
        Export::Exercise => ("md", viewer.exercise()),
        Export::Html => ("html", link::fragment(&link::pack(viewer.unit()), bookmark)),
    };
    let text = match kind {
        Export::Markdown if is_edited => format!("> {EDITED}\n\n{text}"),
        Export::Reduced if is_edited => format!("{text}# {EDITED}\n"),
        _ => text,
    };
    let stem: String =
        viewer.function().name.chars().take(100).map(|c| if c.is_alphanumeric() { c } else { '_' }).collect();
    Ok(Reply::Exported {
        kind,
        file_name: format!("{stem}.{extension}"),
        text,
        table: viewer.unit().table().map(Into::into),
    })
}
