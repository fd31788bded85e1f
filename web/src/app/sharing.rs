//! Taking a case away: as a link, as text to copy, or as a file.

use super::{App, Msg, Popover};
use crate::files::FileHandle;
use crate::protocol::{Export, Request};
use crate::{address, bundle, ui};
use regscope_formats::InputError;
use regscope_view::link;

impl App {
    pub(super) fn share(&mut self, packed: String) {
        self.save_address(false);
        let is_first = self.shown.as_mut().is_some_and(|shown| shown.packed.replace(packed).is_none());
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
                let made = bundle::make(text, table).await.map(|html| ui::download(&file_name, &html));
                made.is_none().then(|| Msg::Failed(InputError::new("the page's own files could not be fetched again")))
            }),
            Export::Exercise => self.open_dropped(vec![FileHandle::from_text(&file_name, &text)]),
            Export::Svg | Export::Dot | Export::Ra => ui::download(&file_name, &text),
        }
    }
}
