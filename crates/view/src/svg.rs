//! The graph at its fixed point, as a picture that stands alone.

use crate::Viewer;
use crate::data::{BlockView, Chip, Cursor, EdgeStyle, Mark, Rect, RowRole, RowView, plain_text};
use crate::viewer::{CHIP_FONT, HEADER, LINE, ROW_FONT, ROW_PADDING, SIGN_WIDTH};
use itertools::Itertools;
use regscope_core::Verdict;
use regscope_formats::inert;

fn escape(text: &str) -> String {
    html_escape::encode_safe(&inert(text)).into_owned()
}

const CAPTION_LINE: f32 = 20.0;
const MAX_CAPTIONS: usize = 5;

const STYLE: &str = "text{font-family:'DejaVu Sans Mono',Menlo,Consolas,monospace;fill:#1d2433;white-space:pre}\
.dim{fill:#5d6678}.fault{fill:#c0182b}.block{fill:#fff;stroke:#b9c0cf}.head{fill:#eceff5}.chip{fill:#eceff5}\
.path{fill:#fff3cf;stroke:#b36b00}.guilty{fill:#fde5e5}.harmed{fill:#fff3cf}.inserted{fill:#f3f0fd}\
.edge{fill:none;stroke:#7c869b;stroke-width:1.5;marker-end:url(#arrow)}.back{stroke:#3451d1}\
.exception{stroke:#9b3fb5;stroke-dasharray:6 4}.taken{stroke:#d58400;stroke-width:2.5}";

pub(crate) fn heading(name: &str, verdict: Verdict, scope: Option<&str>) -> String {
    match scope {
        Some(scope) => format!("{name}: {verdict}; {scope}"),
        None => format!("{name}: {verdict}"),
    }
}

/// It shows the path of one finding, whose caption comes first.
pub fn render(viewer: &mut Viewer, finding: usize) -> String {
    let overview = viewer.overview();
    let frame = viewer.frame(&Cursor {
        step: usize::MAX,
        selection: None,
        finding,
        window: overview.bounds,
        is_legible: true,
        chart: None,
    });
    let order = [finding].into_iter().chain(0..overview.findings.len()).unique();
    let titles = order.filter_map(|index| overview.findings.get(index)).map(|finding| {
        let title = plain_text(&finding.title);
        finding
            .place
            .as_ref()
            .filter(|place| !title.contains(&place.text))
            .map_or_else(|| title.clone(), |place| format!("{}: {title}", place.text))
    });
    let heading = heading(&overview.name, overview.verdict, overview.scope.as_deref());
    let captions: Vec<String> = [heading].into_iter().chain(titles.unique().take(MAX_CAPTIONS)).collect();
    let caption_width = captions.iter().map(|caption| caption.chars().count()).max().unwrap_or(0) as f32 * 8.0 + 36.0;
    let Rect { x, y, width, height } = overview.bounds;
    let room = (captions.len() as f32 + 0.5) * CAPTION_LINE;
    let page = Rect { x, y: y - room, width: width.max(caption_width), height: height + room };

    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"{} {} {} {}\" width=\"{2}\" height=\"{3}\" font-size=\"{ROW_FONT}\">\n\
         <title>{}</title>\n<style>{STYLE}</style>\n\
         <marker id=\"arrow\" viewBox=\"0 0 8 8\" refX=\"8\" refY=\"4\" markerWidth=\"9\" markerHeight=\"9\" markerUnits=\"userSpaceOnUse\" orient=\"auto\">\
         <path d=\"M0 0L8 4L0 8z\" fill=\"#7c869b\"/></marker>\n",
        page.x,
        page.y,
        page.width,
        page.height,
        escape(&captions[0]),
    );
    svg += &rect(page, "fill=\"#f6f7fb\"");
    for (index, caption) in captions.iter().enumerate() {
        let look =
            if index == 0 { "font-size=\"13\" font-weight=\"bold\"" } else { "font-size=\"13\" class=\"fault\"" };
        svg += &text(x + 18.0, page.y + (index as f32 + 1.3) * CAPTION_LINE, look, caption);
    }
    for edge in &frame.edges {
        let style = match edge.style {
            EdgeStyle::Branch => "",
            EdgeStyle::Back => " back",
            EdgeStyle::Exception => " exception",
        };
        let taken = if edge.is_on_path { " taken" } else { "" };
        svg += &format!(
            "<path class=\"edge{style}{taken}\" d=\"{}\"><title>{}</title></path>\n",
            edge.path,
            escape(&edge.title)
        );
    }
    svg.extend(frame.blocks.iter().map(block));
    svg + "</svg>\n"
}

fn rect(Rect { x, y, width, height }: Rect, attributes: &str) -> String {
    format!("<rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" {attributes}/>\n")
}

fn text(x: f32, y: f32, attributes: &str, content: &str) -> String {
    format!("<text x=\"{x}\" y=\"{y}\" {attributes}>{}</text>\n", escape(content))
}

fn block(block: &BlockView) -> String {
    let whole = Rect { x: 0.0, y: 0.0, ..block.rect };
    let mut svg = format!("<g transform=\"translate({} {})\">\n", block.rect.x, block.rect.y);
    svg += &rect(whole, "class=\"block\" rx=\"6\"");
    svg += &rect(Rect { height: HEADER, ..whole }.grown(-1.0), "class=\"head\" rx=\"5\"");
    svg += &text(block.columns[0], 18.0, "font-weight=\"bold\"", &block.name);
    svg += &text(whole.width - block.columns[0], 18.0, "class=\"dim\" text-anchor=\"end\"", &block.badge);
    svg.extend(block.rows.iter().map(|each| row(block, each)));
    svg.extend(block.strips.iter().flat_map(|strip| &strip.chips).chain(&block.stubs).map(chip));
    svg + "</g>\n"
}

fn row(block: &BlockView, row: &RowView) -> String {
    let class = match row.role {
        RowRole::Guilty => Some("guilty"),
        RowRole::Harmed => Some("harmed"),
        RowRole::Plain | RowRole::Involved => (row.is_inserted || row.change.is_some()).then_some("inserted"),
    };
    let band = Rect { x: 1.0, y: row.y, width: block.rect.width - 2.0, height: row.height };
    let mut svg = class.map(|class| rect(band, &format!("class=\"{class}\""))).unwrap_or_default();
    let baseline = row.y + ROW_PADDING + ROW_FONT + 0.5;
    svg += &text(block.columns[0], baseline, "class=\"dim\"", &row.label);
    if let Some(change) = row.change {
        svg += &text(block.columns[2] - SIGN_WIDTH, baseline, "font-weight=\"bold\"", change.sign());
    }
    svg.extend(row.position.iter().map(|position| text(block.columns[3], baseline, "class=\"dim\"", position)));
    for (x, lines, is_after) in [(block.columns[1], &row.before, false), (block.columns[2], &row.after, true)] {
        if let Some(remark) = row.remark_under(is_after) {
            svg += &text(x, baseline + lines.len() as f32 * LINE, "class=\"dim\" font-style=\"italic\"", remark);
        }
        for (index, line) in lines.iter().enumerate() {
            svg += &text(x, baseline + index as f32 * LINE, "", &plain_text(line));
        }
    }
    svg
}

fn chip(chip: &Chip) -> String {
    let class = if chip.is_on_path || chip.mark == Mark::Broken {
        "class=\"path\" rx=\"4\""
    } else {
        "class=\"chip\" rx=\"4\""
    };
    let look = format!("class=\"dim\" font-size=\"{CHIP_FONT}\" text-anchor=\"middle\"");
    let content = format!("{}{}", chip.mark.sign(), chip.text);
    rect(chip.rect, class) + &text(chip.rect.x + chip.rect.width / 2.0, chip.rect.y + 12.5, &look, &content)
}
