//! Taking a case away: as a link, as text to copy, or as a file.

use super::{App, Msg};
use crate::files::{self, FileHandle};
use crate::protocol::{Export, Request};
use crate::state::Popover;
use crate::{address, bundle};
use regscope_formats::InputError;
use regscope_view::link;

impl App {
    pub(super) fn share(&mut self, packed: String) {
        self.save_address(false);
        let Some(shown) = &mut self.shown else { return };
        let is_first = shown.packed.is_none();
        shown.packed = Some(packed);
        self.save_address(is_first);
    }

    pub(super) fn export(&mut self, kind: Export) {
        let Some(shown) = &self.shown else { return };
        self.excerpt = None;
        self.popover = matches!(kind, Export::Reduced | Export::Markdown).then_some(Popover::Excerpt(kind));
        let page = link::PUBLIC_PAGE.map_or_else(address::page, String::from);
        self.worker.send(Request::Export { kind, bookmark: shown.bookmark(), page });
    }

    pub(super) fn exported(&mut self, kind: Export, file_name: String, text: String, table: Option<String>) {
        match kind {
            Export::Reduced | Export::Markdown => self.excerpt = Some((file_name, text.into())),
            Export::Html => self.link.send_future_batch(async move {
                let made = bundle::make(text, table).await.map(|html| files::download(&file_name, &html));
                made.is_none().then(|| Msg::Failed(InputError::new("the page's own files could not be fetched again")))
            }),
            Export::Exercise => self.open_dropped(vec![FileHandle::from_text(&file_name, &text)]),
            Export::Svg | Export::Dot | Export::Ra => files::download(&file_name, &text),
        }
    }
}
