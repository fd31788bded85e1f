//! Opens the case that `regscope open` serves, and follows it under `--watch`.

use super::{App, Msg};
use crate::address::Origin;
use crate::files::FileHandle;
use crate::served;
use gloo::timers::future::TimeoutFuture;
use regscope_formats::InputError;
use regscope_view::data::ServedCase;

const POLL_MILLISECONDS: u32 = 400;

/// What the command answered to the page's request to open a case.
pub struct Answer {
    /// Of that request, so that only one chain of polls goes on.
    ticket: u32,
    secret: String,
    listing: Option<ServedCase>,
    /// If they are not those that the page has.
    files: Option<Vec<FileHandle>>,
    /// The revision that the page has.
    known: Option<u32>,
}

pub async fn ask(ticket: u32, secret: String, known: Option<u32>, wants_files: bool) -> Msg {
    let listing = served::listing(&secret).await;
    let files = match &listing {
        Some(case) if wants_files && Some(case.revision) != known => served::files(&secret, case).await,
        _ => None,
    };
    Msg::Served(Answer { ticket, secret, listing, files, known })
}

impl App {
    /// Whether anything changed.
    pub(super) fn served(&mut self, Answer { ticket, secret, listing, files, mut known }: Answer) -> bool {
        let origin = self.awaited(self.ticket).or(self.case.as_ref().map(|case| case.address.origin.clone()));
        if ticket != self.served_ticket || origin != Some(Origin::Served(secret.clone())) {
            return false;
        }
        let Some(listing) = listing else {
            self.opening = None;
            let error = InputError::new("the `regscope open` that served these files has ended");
            self.errors = vec![error.with_help("run it again, or drop the files here")];
            return true;
        };
        // A new dump waits while the old one has edits, which it would take off the screen.
        let is_free = self.editor.as_ref().is_none_or(|editor| !editor.is_edited());
        let files = files.filter(|_| is_free || known.is_none());
        let has_changed = files.is_some();
        if let Some(files) = files {
            match known.replace(listing.revision) {
                None => self.fetched(ticket, Some(files)),
                Some(_) => self.rewritten(files),
            }
        }
        if listing.is_watched || known.is_none() {
            self.link.send_future(async move {
                TimeoutFuture::new(POLL_MILLISECONDS).await;
                ask(ticket, secret, known, is_free || known.is_none()).await
            });
        }
        has_changed
    }
}
