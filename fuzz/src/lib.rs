//! What the page does with a case once it is read.

use regscope_formats::Case;
use regscope_view::Viewer;
use regscope_view::data::Bookmark;

pub fn show(case: &Case, bookmark: &Bookmark) {
    for viewer in case.units.iter().take(2).filter_map(|unit| Viewer::new(unit, bookmark).ok()) {
        viewer.overview();
        viewer.name_step(viewer.resolve(bookmark));
    }
}
