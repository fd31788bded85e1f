//! The page's state, and the messages that change it.

mod acting;
mod comparing;
mod editing;
mod handing_in;
mod learning;
mod listeners;
mod opening;
mod passes;
mod render;
mod sharing;
mod viewing;
mod watching;

use crate::action::{Action, Edit, Learn};
use crate::address::{self, Address};
use crate::camera::Camera;
use crate::files::FileHandle;
use crate::progress::Progress;
use crate::protocol::{Baseline, Reply, Request, StructuredClone};
use crate::state::{OpenLesson, Popover, Practice, Shown};
use crate::{Checker, bundle};
use editing::Editor;
use gloo::events::EventListener;
use gloo::file::{Blob, ObjectUrl};
use gloo::timers::callback::{Interval, Timeout};
use gloo::worker::{Spawnable, WorkerBridge};
use learning::LessonEvent;
use opening::{Half, OpenCase, Opening};
use regscope_formats::InputError;
use regscope_view::data::Matches;
use regscope_view::{Draft, Stride};
use render::Callbacks;
use std::cell::LazyCell;
use yew::html::Scope;
use yew::prelude::*;

pub enum Msg {
    /// The address changed, by Back, Forward or a link.
    Navigated,
    /// The first mouse move or key press, so a dump may be on its way.
    FirstInput,
    Dropped(Vec<FileHandle>),
    DroppedFolders(Vec<web_sys::FileSystemEntry>),
    /// A case's files are to hand, or could not be had.
    Fetched(u32, Option<Vec<FileHandle>>),
    /// The copies of a case that was opened before they were made, with its key in storage.
    Copied(u64, Vec<FileHandle>),
    Served(watching::Answer),
    Retarget(String),
    Choose(usize),
    Cancel,
    Worker(Reply),
    WorkerDied(String),
    /// With the address of its script.
    WorkerNotLoaded(String),
    /// Another tab has written to local storage.
    StoredElsewhere,
    Act(Action),
    Edit(Edit),
    Learn(Learn),
    Lesson(LessonEvent),
    CheckDraft,
    DraftFound(String, Draft),
    Compare(Option<Baseline>),
    CompareWith(Vec<FileHandle>),
    /// Copies of files to compare with, and their key in storage.
    ComparedFiles(u64, Vec<FileHandle>),
    Failed(InputError),
    Toggle(Popover),
    Escape,
    DismissErrors,
    Dragging(bool),
    Resized,
    SaveAddress,
}

pub struct App {
    link: Scope<Self>,
    callbacks: Callbacks,
    worker: LazyWorker,
    /// Numbers the requests to open a case, so that a late answer to an old one is ignored.
    ticket: u32,
    /// That of the last request for a served case.
    served_ticket: u32,
    /// How often the worker has died since the user last brought files.
    restarts: u32,
    opening: Option<Opening>,
    case: Option<OpenCase>,
    shown: Option<Shown>,
    editor: Option<Editor>,
    /// Those of the case's other functions and passes, for their undo.
    parked_editors: Vec<Editor>,
    baseline: Option<Baseline>,
    /// The last files that were brought, if they hold only one listing of a function.
    half: Option<Half>,
    lesson: Option<OpenLesson>,
    /// Of a lesson that was dropped, to be told once it is open.
    lesson_problems: Vec<InputError>,
    practice: Practice,
    progress: Progress,
    is_embedded: bool,
    /// A file's name and text.
    excerpt: Option<(String, AttrValue)>,
    errors: Vec<InputError>,
    popover: Option<Popover>,
    matches: Matches,
    camera: Camera,
    stride: Stride,
    player: Option<Interval>,
    is_dragging: bool,
    stage: NodeRef,
    address_timer: Option<Timeout>,
    _listeners: Vec<EventListener>,
}

/// The checker is twice the size of the page, so it is fetched only once it may be wanted.
type LazyWorker = LazyCell<WorkerBridge<Checker>, Box<dyn FnOnce() -> WorkerBridge<Checker>>>;

fn spawn_worker(link: &Scope<App>) -> LazyWorker {
    let link = link.clone();
    LazyCell::new(Box::new(move || start_worker(&link)))
}

fn start_worker(link: &Scope<App>) -> WorkerBridge<Checker> {
    let link = link.clone();
    let mut spawner = Checker::spawner().encoding::<StructuredClone>();
    spawner.callback(move |reply| link.send_message(Msg::Worker(reply)));
    let Some(bundle) = bundle::current() else { return spawner.spawn_with_loader("worker_loader.js") };
    // The browser reads the URL some time later, so it is never revoked.
    let script = std::mem::ManuallyDrop::new(ObjectUrl::from(Blob::new_with_options(
        bundle.worker.as_str(),
        Some("text/javascript"),
    )));
    let worker = spawner.spawn_with_loader(&script);
    if let Some((name, text)) = bundle.table {
        worker.send(Request::Table(name, text));
    }
    worker
}

impl Component for App {
    type Message = Msg;
    type Properties = ();

    fn create(context: &Context<Self>) -> Self {
        let link = context.link().clone();
        link.send_message(Msg::Navigated);
        Self {
            callbacks: Callbacks::new(&link),
            worker: spawn_worker(&link),
            _listeners: listeners::install(&link),
            link,
            ticket: 0,
            served_ticket: 0,
            restarts: 0,
            opening: None,
            case: None,
            shown: None,
            editor: None,
            parked_editors: Vec::new(),
            baseline: None,
            half: None,
            lesson: None,
            lesson_problems: Vec::new(),
            practice: Practice::default(),
            progress: Progress::load(),
            is_embedded: address::has_switch("embed"),
            excerpt: None,
            errors: Vec::new(),
            popover: None,
            matches: Matches::default(),
            camera: Camera {
                is_large: address::has_switch("large") || crate::progress::wants_large_type(),
                ..Camera::default()
            },
            stride: Stride::Instruction,
            player: None,
            is_dragging: false,
            stage: NodeRef::default(),
            address_timer: None,
        }
    }

    fn update(&mut self, _: &Context<Self>, message: Msg) -> bool {
        match message {
            Msg::Navigated => self.navigate(Address::current()),
            Msg::FirstInput => {
                LazyCell::force(&self.worker);
                return false;
            }
            Msg::Dropped(files) => self.open_dropped(files),
            Msg::DroppedFolders(entries) => self.bring(crate::folders::files(entries)),
            Msg::Fetched(ticket, files) => self.fetched(ticket, files),
            Msg::Copied(key, files) => self.copied(key, files),
            Msg::Served(answer) => {
                if !self.served(answer) {
                    return false;
                }
            }
            Msg::Retarget(target) => self.retarget(target),
            Msg::Choose(function) => self.choose(function),
            Msg::Cancel => self.cancel(),
            Msg::Worker(reply) => self.receive(reply),
            Msg::WorkerDied(cause) => self.restart_worker(&cause),
            Msg::WorkerNotLoaded(script) => self.not_loaded(&script),
            Msg::StoredElsewhere => self.progress.refresh(),
            Msg::Act(action) => self.act(action),
            Msg::Edit(edit) => self.edit(edit),
            Msg::Learn(learn) => self.learn(learn),
            Msg::Lesson(event) => self.lesson_event(event),
            Msg::CheckDraft => self.check_draft(),
            Msg::DraftFound(key, draft) => self.resume_draft(&key, draft),
            Msg::Compare(baseline) => self.compare(baseline),
            Msg::CompareWith(files) if files.is_empty() => {}
            Msg::CompareWith(files) => self.compare_with(files),
            Msg::ComparedFiles(key, files) => self.compared_files(key, files),
            Msg::Failed(error) => self.complain(error),
            Msg::Toggle(popover) => self.toggle(popover),
            Msg::Escape if self.popover.is_some() => self.popover = None,
            Msg::Escape => self.act(Action::Select(None)),
            Msg::DismissErrors => self.dismiss_errors(),
            Msg::Dragging(is_dragging) if is_dragging == self.is_dragging => return false,
            Msg::Dragging(is_dragging) => self.is_dragging = is_dragging,
            Msg::Resized => self.measure(),
            Msg::SaveAddress => self.save_address(false),
        }
        self.request_frame();
        true
    }

    fn view(&self, _: &Context<Self>) -> Html {
        self.page()
    }

    fn rendered(&mut self, _: &Context<Self>, _: bool) {
        if self.pane_size().is_some_and(|size| size != (self.camera.width, self.camera.height)) {
            self.link.send_message(Msg::Resized);
        }
    }
}

impl App {
    fn complain(&mut self, error: InputError) {
        if !self.errors.contains(&error) {
            self.errors.push(error);
        }
    }

    fn dismiss_errors(&mut self) {
        self.errors.clear();
        if let Some(case) = &mut self.case {
            case.errors.clear();
        }
    }

    fn pane_size(&self) -> Option<(f32, f32)> {
        let pane = self.stage.cast::<web_sys::Element>()?;
        Some((pane.client_width() as f32, pane.client_height() as f32))
    }

    fn toggle(&mut self, popover: Popover) {
        let needs_function = matches!(popover, Popover::Export | Popover::Share | Popover::Search);
        self.popover = (self.popover != Some(popover) && (self.shown.is_some() || !needs_function)).then_some(popover);
        self.matches = Matches::default();
        if let (Some(Popover::Run), Some(shown)) = (self.popover, &self.shown) {
            self.practice.run = None;
            self.worker.send(Request::Run(shown.finding));
        }
        if popover == Popover::Share && self.shown.is_some() && (self.lesson().is_none() || self.is_in_playground()) {
            // Each press shares the place that the user is at now.
            self.popover = Some(popover);
            self.pack();
        }
    }

    fn receive(&mut self, reply: Reply) {
        match reply {
            Reply::Refused { ticket, errors } => self.refused(ticket, errors),
            Reply::Opened { ticket, files, functions, errors, notice, bookmark } => {
                self.opened(ticket, files, functions, errors, notice, bookmark)
            }
            Reply::Reading => self.listed(Vec::new(), Vec::new(), false),
            Reply::Listed { functions, errors, is_last } => self.listed(functions, errors, is_last),
            Reply::Checked(verdicts) => self.checked(verdicts),
            Reply::Shown { function, verdict, pipeline, overview, step, bookmark, original } => {
                self.judged(function, verdict, &pipeline, original.map(|draft| *draft));
                self.show(function, verdict, *pipeline, *overview, step, bookmark);
                self.pair_halves();
                if self.popover == Some(Popover::Share) {
                    self.pack();
                }
            }
            Reply::BadDraft(error) => {
                if let Some(editor) = &mut self.editor {
                    editor.error = Some(error);
                }
            }
            Reply::Failed(error) => {
                (self.errors, self.popover) = (vec![error], None);
                if let Some(shown) = &mut self.shown {
                    shown.wanted_pass = None;
                }
            }
            Reply::Located(selection) => self.act(Action::Reveal(selection, None)),
            Reply::Planted(draft) => self.planted(draft),
            Reply::Judged(feedback) => self.accused(feedback),
            Reply::Ran(lines) => self.practice.run = Some(lines),
            Reply::Repairs(finding, repairs) => self.offer(finding, repairs),
            Reply::Compared(comparison) => {
                if let Some(shown) = &mut self.shown {
                    shown.comparison = Some(*comparison);
                }
            }
            Reply::Frame(cursor, frame) => self.draw(&cursor, *frame),
            Reply::Found(matches) => self.matches = matches,
            Reply::Packed(packed) => self.shown.iter_mut().for_each(|shown| shown.packed = Some(packed.clone())),
            Reply::Exported { kind, file_name, text, table } => self.exported(kind, file_name, text, table),
        }
    }
}
