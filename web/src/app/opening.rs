//! Opening a case, choosing one of its functions, and keeping the address true.

use super::{App, LessonEvent, Msg, spawn_worker, watching};
use crate::address::{Address, Origin};
use crate::files::{self, FileHandle};
use crate::lease::Lease;
use crate::protocol::{Baseline, Judgement, Name, Request};
use crate::state::{Entry, Practice};
use crate::{course, examples, storage};
use regscope_core::Verdict;
use regscope_formats::InputError;
use regscope_view::data::Bookmark;
use regscope_view::{Draft, Pipeline};
use std::cell::LazyCell;
use std::cmp::Reverse;
use std::rc::Rc;

const DEATH: &str = "the checker stopped unexpectedly, and was restarted";
const MAX_LINK_BYTES: u64 = 256 << 10;
const MAX_RESTARTS: u32 = 2;

/// A case on its way in. The one that is open stays until this one proves readable.
pub struct Opening {
    address: Address,
    files: Vec<FileHandle>,
    /// Whether the user has just brought the files, so that they need storing and an entry in the history.
    is_new: bool,
}

pub struct Half {
    symbol: String,
    lacks_listing: bool,
    origin: Origin,
    files: Vec<FileHandle>,
}

pub struct OpenCase {
    /// Its function and bookmark are those to show first.
    pub address: Address,
    files: Vec<FileHandle>,
    _lease: Option<Lease>,
    pub title: String,
    /// Its files and functions that cannot be read.
    pub errors: Vec<InputError>,
    /// Names the files that were passed over.
    pub notice: Option<String>,
    pub entries: Rc<Vec<Entry>>,
    pub checked: usize,
    pub is_checking: bool,
    /// Whether more functions are to come.
    pub is_reading: bool,
    /// Whether the user has cancelled that.
    pub is_stopped: bool,
    /// The function that the worker was last asked to show.
    requested: Option<usize>,
    /// Whether a failure that turns up later may take the stage.
    pub(super) follows_failures: bool,
}

impl OpenCase {
    pub fn is_unfinished(&self) -> bool {
        self.is_reading || self.checked < self.entries.len()
    }
}

async fn lesson_link(files: &[FileHandle]) -> Option<Address> {
    let [file] = files else { return None };
    if file.size() > MAX_LINK_BYTES {
        return None;
    }
    // The browser decodes it, because our decoder's tables would add a quarter to the first load.
    let text = gloo::file::futures::read_as_text(&gloo::file::File::from(file.0.clone())).await.ok()?;
    Address::of_lesson_link(&text)
}

impl App {
    pub(super) fn navigate(&mut self, address: Option<Address>) {
        (self.popover, self.address_timer, self.player) = (None, None, None);
        let Some(address) = address else {
            (self.case, self.shown, self.opening) = (None, None, None);
            return self.errors.clear();
        };
        if let (Some(case), Some(function)) = (&mut self.case, address.function)
            && (&case.address.origin, &case.address.options) == (&address.origin, &address.options)
        {
            case.follows_failures = false;
            return self.request(function, address.bookmark);
        }
        self.ticket += 1;
        let (ticket, origin, fragment) = (self.ticket, address.origin.clone(), address.fragment());
        self.opening = Some(Opening { address, files: Vec::new(), is_new: false });
        if matches!(origin, Origin::Served(_)) {
            self.served_ticket = ticket;
        }
        self.link.send_future(async move {
            let files = match origin {
                Origin::Lesson(_) | Origin::Handout(_) => {
                    return Msg::Lesson(LessonEvent::Loaded(ticket, course::load(&origin).await));
                }
                Origin::Served(secret) => return watching::ask(ticket, secret, None, true).await,
                Origin::Example(id) => examples::fetch(&id).await,
                Origin::Local(key) => storage::load(key).await,
                Origin::Link { .. } => Some(vec![FileHandle::from_text("link", &format!("#{fragment}"))]),
            };
            Msg::Fetched(ticket, files)
        });
    }

    fn request(&mut self, function: usize, bookmark: Bookmark) {
        let bookmark = self.as_the_lesson_wants(function, bookmark);
        if let Some(case) = &mut self.case {
            case.requested = Some(function);
        }
        if let Some(shown) = &mut self.shown {
            shown.pane = bookmark.pane;
        }
        self.worker.send(Request::Show { function, bookmark, draft: None });
    }

    /// The origin of the case on its way in, if this is its ticket.
    pub(super) fn awaited(&self, ticket: u32) -> Option<Origin> {
        self.opening.as_ref().filter(|_| ticket == self.ticket).map(|opening| opening.address.origin.clone())
    }

    pub(super) fn fetched(&mut self, ticket: u32, files: Option<Vec<FileHandle>>) {
        let Some(opening) = self.opening.take_if(|_| ticket == self.ticket) else { return };
        match (files, &opening.address.origin) {
            (Some(files), _) => self.open(Opening { files, ..opening }),
            (None, Origin::Local(_)) => {
                let error = InputError::new(
                    "this address names files that were opened in a browser, and this one does not hold them",
                );
                self.errors = vec![error.with_help("open the files again; to send a case to someone, use Share")];
            }
            (None, _) => self.errors = vec![InputError::new("the example could not be loaded")],
        }
    }

    fn open(&mut self, opening: Opening) {
        self.ticket += 1;
        self.worker.send(Request::Open {
            ticket: self.ticket,
            files: opening.files.clone(),
            options: opening.address.options.clone(),
            waits_for_all: opening.address.function.is_some(),
        });
        self.opening = Some(opening);
    }

    pub(super) fn open_dropped(&mut self, files: Vec<FileHandle>) {
        (self.is_dragging, self.popover) = (false, None);
        if let [FileHandle(file)] = &files[..]
            && course::is_lesson_file(&file.name())
        {
            let packing = course::pack(file.clone());
            self.link.send_future(async { Msg::Lesson(LessonEvent::Packed(packing.await)) });
        } else if !files.is_empty() {
            self.bring(async { files });
        }
    }

    /// Opens copies of the user's files. A large one is opened first, and copied meanwhile.
    pub(super) fn bring(&mut self, files: impl Future<Output = Vec<FileHandle>> + 'static) {
        (self.is_dragging, self.popover) = (false, None);
        LazyCell::force(&self.worker);
        self.ticket += 1;
        let (ticket, address) = (self.ticket, Address::new(Origin::Local(storage::new_key())));
        self.opening = Some(Opening { address, files: Vec::new(), is_new: true });
        self.link.send_future(async move {
            let files = files.await;
            if let Some(address) = lesson_link(&files).await {
                return Msg::Lesson(LessonEvent::Linked(address));
            }
            let files = if files::is_streamed(&files) { files } else { files::snapshots(files).await };
            Msg::Fetched(ticket, Some(files))
        });
    }

    /// Opens the same files again, at the same place.
    fn reopen(&mut self, change: impl FnOnce(&mut Address)) {
        let Some(case) = &self.case else { return };
        let mut address = self.address().unwrap_or_else(|| case.address.clone());
        change(&mut address);
        self.open(Opening { address, files: case.files.clone(), is_new: false });
    }

    /// The case's files have changed. A function that the user chose stays on show.
    pub(super) fn rewritten(&mut self, files: Vec<FileHandle>) {
        let awaited = self.opening.take().map(|opening| opening.address);
        let Some(mut address) = awaited.or(self.address()).or(self.case.as_ref().map(|case| case.address.clone()))
        else {
            return;
        };
        if self.case.as_ref().is_some_and(|case| case.follows_failures) {
            let Bookmark { density, pane, .. } = address.bookmark;
            (address.function, address.bookmark) = (None, Bookmark { density, pane, ..Bookmark::default() });
        }
        self.open(Opening { address, files, is_new: false });
    }

    pub(super) fn retarget(&mut self, target: String) {
        self.reopen(|address| (address.options.target, address.bookmark) = (Some(target), Bookmark::default()));
    }

    pub(super) fn refused(&mut self, ticket: u32, errors: Vec<InputError>) {
        if ticket == self.ticket {
            (self.opening, self.errors) = (None, errors);
        }
    }

    pub(super) fn opened(
        &mut self,
        ticket: u32,
        names: Vec<String>,
        functions: Vec<Name>,
        errors: Vec<InputError>,
        notice: Option<String>,
        linked: Option<Bookmark>,
    ) {
        let Some(Opening { mut address, files, is_new }) = self.opening.take_if(|_| ticket == self.ticket) else {
            return;
        };
        if is_new {
            self.save_address(false);
            self.restarts = 0;
            address.bookmark = linked.unwrap_or_default();
            address.write(true);
        }
        if is_new && let Origin::Local(key) = address.origin {
            if files::is_streamed(&files) {
                let copying = files::snapshots(files.clone());
                self.link.send_future(async move { Msg::Copied(key, copying.await) });
            } else {
                self.store(key, files.clone());
            }
        }
        // A worker's death is still news once the case is open again.
        self.errors.retain(|error| error.message.starts_with(DEATH) && !is_new);
        self.errors.append(&mut self.lesson_problems);
        self.parked_editors.clear();
        // Files that are read again may have their functions in another order.
        if let Some(old) = self.case.as_ref().filter(|old| old.address.origin == address.origin)
            && let Some((index, entry)) = address.function.and_then(|index| Some((index, old.entries.get(index)?)))
            && functions.get(index).is_none_or(|name| *name.symbol != *entry.symbol)
        {
            address.function = functions.iter().position(|name| *name.symbol == *entry.symbol);
        }
        address.function = address.function.filter(|&function| function < functions.len());
        let entries = functions.into_iter().map(Entry::unchecked).collect();
        let title = files::title(&names);
        address.compared.into_iter().for_each(|key| self.resume_comparison(key));
        if matches!(address.origin, Origin::Lesson(_) | Origin::Handout(_)) {
            address.function.get_or_insert(0);
        }
        let follows_failures = address.function.is_none();
        let lease = if let Origin::Local(key) = address.origin { Some(Lease::new(key)) } else { None };
        self.case = Some(OpenCase {
            address,
            files,
            _lease: lease,
            title,
            errors,
            notice,
            entries: Rc::new(entries),
            checked: 0,
            is_checking: true,
            is_reading: false,
            is_stopped: false,
            requested: None,
            follows_failures,
        });
        (self.shown, self.player, self.editor, self.baseline) = (None, None, None, None);
    }

    pub(super) fn copied(&mut self, key: u64, files: Vec<FileHandle>) {
        if let Some(case) = self.case.as_mut().filter(|case| case.address.origin == Origin::Local(key)) {
            case.files.clone_from(&files);
        }
        if let Some(opening) = self.opening.as_mut().filter(|opening| opening.address.origin == Origin::Local(key)) {
            opening.files.clone_from(&files);
        }
        self.store(key, files);
    }

    fn store(&self, key: u64, files: Vec<FileHandle>) {
        self.link.send_future_batch(async move {
            let is_stored = !files.iter().all(FileHandle::is_error) && storage::save(key, files).await.is_ok();
            let error = InputError::new("this browser would not store these files, so a reload or Back will lose them");
            (!is_stored).then(|| Msg::Failed(error.with_help("use Share or Export to keep a function")))
        });
    }

    pub(super) fn listed(&mut self, functions: Vec<Name>, errors: Vec<InputError>, is_last: bool) {
        let Some(case) = &mut self.case else { return };
        Rc::make_mut(&mut case.entries).extend(functions.into_iter().map(Entry::unchecked));
        case.errors.extend(errors);
        case.is_reading = !is_last;
        case.is_checking = case.is_unfinished() && !case.is_stopped;
    }

    pub(super) fn checked(&mut self, verdicts: Vec<Judgement>) {
        let Some(case) = &mut self.case else { return };
        for (entry, verdict) in Rc::make_mut(&mut case.entries).iter_mut().skip(case.checked).zip(verdicts) {
            match verdict {
                Ok((verdict, interest)) => (entry.verdict, entry.interest) = (Some(Ok(verdict)), Some(interest)),
                Err(error) => {
                    entry.verdict = Some(Err(()));
                    case.errors.push(error);
                }
            }
            case.checked += 1;
        }
        case.is_checking = case.is_unfinished() && !case.is_stopped;
        let interests = case.entries.iter().enumerate().filter_map(|(index, entry)| Some((index, entry.interest?)));
        let best = interests.min_by_key(|&(_, interest)| Reverse(interest)).map(|(index, _)| index);
        let wanted = if case.follows_failures { best } else { case.requested.or(case.address.function) };
        if let Some(function) = wanted.filter(|&wanted| Some(wanted) != case.requested) {
            let bookmark = std::mem::take(&mut case.address.bookmark);
            self.request(function, bookmark);
        }
    }

    /// A function is on show, perhaps edited, and perhaps for the first time.
    pub(super) fn judged(&mut self, function: usize, verdict: Verdict, pipeline: &Pipeline, original: Option<Draft>) {
        let Some(case) = &mut self.case else { return };
        if let Some(entry) = Rc::make_mut(&mut case.entries).get_mut(function) {
            entry.verdict = Some(Ok(verdict));
        }
        let key = case.address.origin.key(function) + &pipeline.storage_suffix();
        if let Some(original) = original {
            if matches!(self.baseline, Some(Baseline::Function(_))) {
                self.baseline = None;
            }
            self.start_editor(key, original);
            self.practice = Practice::default();
        }
    }

    pub(super) fn choose(&mut self, function: usize) {
        self.save_address(false);
        let Some(case) = &mut self.case else { return };
        if case.requested != Some(function) {
            Address { function: Some(function), bookmark: Bookmark::default(), ..case.address.clone() }.write(true);
        }
        (case.follows_failures, self.player, self.popover) = (false, None, None);
        let Bookmark { density, pane, .. } = self.shown.as_ref().map(|shown| shown.bookmark()).unwrap_or_default();
        self.request(function, Bookmark { density, pane, ..Bookmark::default() });
    }

    /// Checking stops between two functions. Other work cannot be interrupted, so the worker is abandoned.
    pub(super) fn cancel(&mut self) {
        if let Some(case) =
            self.case.as_mut().filter(|case| case.is_checking && self.opening.is_none() && self.shown.is_some())
        {
            (case.is_checking, case.is_stopped, case.follows_failures) = (false, true, false);
            return self.worker.send(Request::Stop);
        }
        self.worker = spawn_worker(&self.link);
        if self.opening.take().is_some() && self.case.is_some() {
            return self.reopen(|_| ());
        }
        self.ticket += 1;
        (self.case, self.shown, self.player) = (None, None, None);
    }

    pub(super) fn restart_worker(&mut self, cause: &str) {
        self.restarts += 1;
        let help = "your files are still open, and the `regscope` command has more memory for them; if it fails too, please report a bug";
        self.errors = vec![InputError::new(format!("{DEATH}: {cause}")).with_help(help)];
        self.worker = spawn_worker(&self.link);
        self.opening = None;
        // If the open case is what kills it, trying for ever would only loop.
        match &mut self.case {
            Some(case) if self.restarts > MAX_RESTARTS => case.is_checking = false,
            _ => self.reopen(|_| ()),
        }
        (self.shown, self.player) = (None, None);
    }

    /// The next request tries again.
    pub(super) fn not_loaded(&mut self, script: &str) {
        let what = if script.starts_with("lesson_worker") {
            crate::lesson_worker::dismiss();
            "the lesson's helper"
        } else {
            self.worker = spawn_worker(&self.link);
            (self.case, self.shown, self.player) = (None, None, None);
            "the checker"
        };
        self.opening = None;
        let error = InputError::new(format!("{what} could not be loaded"));
        self.complain(error.with_help("check the connection and try again, or reload the page"));
    }

    /// The two listings of a function may be dropped one after the other.
    pub(super) fn pair_halves(&mut self) {
        let (Some(case), Some(shown)) = (&self.case, &self.shown) else { return };
        let (origin, overview) = (case.address.origin.clone(), &shown.overview);
        let is_half = overview.is_half
            && matches!(origin, Origin::Local(_))
            && !self.editor.as_ref().is_some_and(|it| it.is_edited());
        let files = case.files.clone();
        let own = Half { symbol: overview.symbol.clone(), lacks_listing: overview.lacks_listing, origin, files };
        let is_partner = |other: &Half| {
            let is_other_file = |file: &FileHandle| own.files.iter().all(|it| it.0.name() != file.0.name());
            (other.symbol == own.symbol && other.origin != own.origin)
                && (other.lacks_listing || own.lacks_listing)
                && other.files.iter().all(is_other_file)
        };
        match self.half.take().filter(|other| is_half && is_partner(other)) {
            Some(other) => self.bring(async { [other.files, own.files].concat() }),
            None => self.half = is_half.then_some(own),
        }
    }

    pub fn address(&self) -> Option<Address> {
        let (case, shown) = (self.case.as_ref()?, self.shown.as_ref()?);
        Some(Address { function: Some(shown.function), bookmark: shown.bookmark(), ..case.address.clone() })
    }

    pub(super) fn save_address(&mut self, is_new_entry: bool) {
        self.address_timer = None;
        let is_settled = self.opening.is_none()
            && self.case.as_ref().is_some_and(|case| case.requested == self.shown.as_ref().map(|shown| shown.function));
        if let Some(address) = self.address().filter(|_| is_settled) {
            address.write(is_new_entry);
        }
    }
}
