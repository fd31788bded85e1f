//! A Markdown file, as prose and the cases that it shows.

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use regscope_formats::InputError;
use regscope_view::Draft;
use regscope_view::data::{Bookmark, Pane, StepName};
use serde::{Deserialize, Serialize};

/// A lesson may come in a stranger's link.
const MAX_DEPTH: usize = 16;
const FENCES: [&str; 8] = ["case", "example", "predict", "find", "repair", "allocate", "playground", "solution"];
const LEAVES_LESSON: [&str; 4] = ["https://", "#lesson=", "#example=", "#v="];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lesson {
    pub title: String,
    pub prose: Vec<Node>,
    pub figures: Vec<Figure>,
    /// What is not shown as its writer may have meant it, each with its line.
    pub remarks: Vec<(u32, String)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Node {
    Text(String),
    /// One of a few HTML tags that we chose.
    Element(String, Vec<Node>),
    Link {
        address: String,
        content: Vec<Node>,
    },
    /// A link to a place in a figure. `claim` is its title: what the step is said to add, remove and break.
    Pointer {
        figure: usize,
        line: u32,
        place: Box<Bookmark>,
        claim: String,
        content: Vec<Node>,
    },
    /// By index.
    Figure(usize),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Figure {
    /// Of its fence.
    pub line: u32,
    pub name: String,
    /// The verdict that the lesson says it has.
    pub claim: String,
    /// `.ra` text, or the name of one of the page's example files.
    pub text: String,
    pub is_example: bool,
    pub exercise: Option<Exercise>,
    /// Where it opens.
    pub start: Bookmark,
}

impl Figure {
    pub fn draft(&self) -> Draft {
        Draft::of_ra(&self.name, self.text.clone())
    }

    /// The step just before the one that undoes an instruction.
    fn step_before(&self, id: &str, visit: usize) -> Option<StepName> {
        let function = self.draft().read().ok()?.lower().ok()?;
        let block = function.blocks.iter().find(|block| block.insts.iter().any(|row| row.id == id))?;
        let next = block.insts.iter().skip_while(|row| row.id != id).nth(1);
        Some(StepName::Visit { block: block.name.to_string(), instruction: next.map(|row| row.id.to_string()), visit })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exercise {
    pub kind: Kind,
    pub line: u32,
    pub question: Vec<Node>,
    pub solution: Option<String>,
    pub solution_line: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    /// The set just before an instruction, on a visit to its block that counts from 1.
    Predict {
        instruction: String,
        visit: usize,
    },
    Find,
    Repair {
        /// Whether a parallel move is refused.
        has_single_moves: bool,
    },
    Allocate {
        spills: usize,
        /// The most that its moves may cost, weighted by the depth of loops.
        cost: Option<usize>,
    },
    Playground,
}

/// A line of the lesson, and what is wrong there.
type Refusal = (u32, String);

impl Lesson {
    pub fn parse(name: &str, markdown: &str) -> Result<Self, InputError> {
        let mut lesson = Self::default();
        let prose = lesson.read(markdown.trim_start_matches('\u{feff}'), 1, false);
        let prose = prose.map_err(|(line, message)| InputError::new(message).in_file(name).at_line(line))?;
        if lesson.figures.is_empty() {
            let help = "put `.ra` text in a fenced block that starts with `case NAME VERDICT`";
            return Err(InputError::new("this lesson has no case").in_file(name).with_help(help));
        }
        Ok(Self { prose, ..lesson })
    }

    /// In a question, a fence is only code.
    fn read(&mut self, markdown: &str, first_line: u32, is_question: bool) -> Result<Vec<Node>, Refusal> {
        let ends: Vec<_> = markdown.match_indices('\n').map(|(at, _)| at).collect();
        let (mut open, mut tags) = (vec![Vec::new()], Vec::new());
        let extensions = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
        for (event, bytes) in Parser::new_ext(markdown, extensions).into_offset_iter() {
            let line = first_line + ends.partition_point(|&end| end < bytes.start) as u32;
            let is_title = !is_question && self.title.is_empty();
            let node = match event {
                Event::Start(_) if open.len() > MAX_DEPTH => return Err((line, "this is nested too deeply".into())),
                Event::Start(tag) => {
                    tags.push(tag);
                    open.push(Vec::new());
                    continue;
                }
                Event::End(end) => match tags.pop().zip(open.pop()) {
                    Some((_, content)) if is_title && end == TagEnd::Heading(HeadingLevel::H1) => {
                        self.title = content.iter().map(Node::text).collect();
                        continue;
                    }
                    Some((Tag::CodeBlock(CodeBlockKind::Fenced(info)), content)) if !is_question => {
                        self.fenced(&info, content, line)?
                    }
                    Some((Tag::TableCell, content)) if tags.last() == Some(&Tag::TableHead) => {
                        Node::Element("th".into(), content)
                    }
                    Some((tag, content)) => self.node(tag, content, line)?,
                    None => continue,
                },
                Event::Code(code) => Node::Element("code".into(), vec![Node::Text(code.into_string())]),
                Event::InlineHtml(text) => {
                    self.remark(line, "HTML is shown as text");
                    Node::Text(text.into_string())
                }
                Event::Text(text) | Event::Html(text) => Node::Text(text.into_string()),
                Event::HardBreak => Node::Element("br".into(), Vec::new()),
                Event::Rule => Node::Element("hr".into(), Vec::new()),
                _ => Node::Text(" ".into()),
            };
            open.last_mut().into_iter().zip([node]).for_each(|(siblings, node)| siblings.push(node));
        }
        Ok(open.concat())
    }

    fn remark(&mut self, line: u32, text: impl Into<String>) {
        self.remarks.push((line, text.into()));
        self.remarks.dedup();
    }

    fn node(&mut self, tag: Tag, content: Vec<Node>, line: u32) -> Result<Node, Refusal> {
        let omission = match &tag {
            Tag::Image { .. } => Some("an image is left out, as the page loads nothing from elsewhere"),
            Tag::HtmlBlock => Some("HTML is shown as text"),
            Tag::Link { dest_url, .. } if !dest_url.starts_with('#') && !dest_url.starts_with("https://") => {
                Some("this link is shown as text: a link must start with `https://` or `#`")
            }
            _ => None,
        };
        omission.into_iter().for_each(|text| self.remark(line, text));
        let name = match tag {
            Tag::Link { dest_url, .. } if LEAVES_LESSON.iter().any(|start| dest_url.starts_with(start)) => {
                return Ok(Node::Link { address: dest_url.into_string(), content });
            }
            Tag::Link { dest_url, title, .. } if dest_url.starts_with('#') => {
                let figure =
                    self.figures.len().checked_sub(1).ok_or((line, "a link to a step must follow a case".into()))?;
                let place = Box::new(Bookmark::from_query(&dest_url[1..]));
                return Ok(Node::Pointer { figure, line, place, claim: title.into_string(), content });
            }
            Tag::CodeBlock(_) => "pre",
            Tag::Paragraph => "p",
            Tag::Heading { level: HeadingLevel::H1 | HeadingLevel::H2, .. } => "h3",
            Tag::Heading { .. } => "h4",
            Tag::Table(_) => "table",
            Tag::TableHead | Tag::TableRow => "tr",
            Tag::TableCell => "td",
            Tag::Strikethrough => "del",
            Tag::BlockQuote(_) => "blockquote",
            Tag::List(Some(_)) => "ol",
            Tag::List(None) => "ul",
            Tag::Item => "li",
            Tag::Emphasis => "em",
            Tag::Strong => "strong",
            _ => "span",
        };
        Ok(Node::Element(name.into(), content))
    }

    fn fenced(&mut self, info: &str, content: Vec<Node>, line: u32) -> Result<Node, Refusal> {
        let text: String = content.iter().map(Node::text).collect();
        let refusal = |message: &str| (line, message.to_owned());
        let count = |word: &str| word.parse().map_err(|_| refusal("this exercise's count is not a number"));
        let kind = match info.split_whitespace().collect::<Vec<_>>()[..] {
            [form @ ("case" | "example"), name, claim] => {
                if let (Err(error), "case") = (Draft::of_ra(name, text.clone()).read(), form) {
                    return Err((
                        line + error.line.unwrap_or(0),
                        format!("this case is not `.ra` text of one function: {}", error.message),
                    ));
                }
                self.figures.push(Figure {
                    line,
                    name: name.into(),
                    claim: claim.into(),
                    text,
                    is_example: form == "example",
                    ..Figure::default()
                });
                return Ok(Node::Figure(self.figures.len() - 1));
            }
            ["solution"] => {
                let exercise = self.figures.last_mut().and_then(|figure| figure.exercise.as_mut());
                let exercise = exercise.ok_or_else(|| refusal("a solution must follow an exercise"))?;
                (exercise.solution, exercise.solution_line) = (Some(text), line);
                return Ok(Node::Text(String::new()));
            }
            ["predict", instruction, visit] => Kind::Predict { instruction: instruction.into(), visit: count(visit)? },
            ["find"] => Kind::Find,
            ["repair"] => Kind::Repair { has_single_moves: false },
            ["repair", "single-moves"] => Kind::Repair { has_single_moves: true },
            ["allocate", spills] => Kind::Allocate { spills: count(spills)?, cost: None },
            ["allocate", spills, cost] => Kind::Allocate { spills: count(spills)?, cost: Some(count(cost)?) },
            ["playground"] => Kind::Playground,
            ["case" | "example" | "predict" | "allocate", ..] => {
                return Err(refusal("write `case NAME VERDICT`, `predict INSTRUCTION VISIT` or `allocate SPILLS`"));
            }
            ref words => {
                let is_near = |fence: &&str| {
                    words
                        .first()
                        .is_some_and(|word| strsim::osa_distance(&word.to_lowercase(), fence) <= fence.len() / 4)
                };
                if let Some(fence) = FENCES.into_iter().find(is_near) {
                    self.remark(line, format!("`{info}` is shown as plain code; is it meant to be `{fence}`?"));
                }
                return Ok(Node::Element("pre".into(), content));
            }
        };
        let question = self.read(&text, line + 1, true)?;
        let figure = self.figures.last_mut().filter(|figure| figure.exercise.is_none());
        let figure = figure.ok_or_else(|| refusal("an exercise must follow a case of its own"))?;
        match &kind {
            _ if figure.is_example && kind != Kind::Find => {
                return Err(refusal("an example takes only the exercise `find`"));
            }
            Kind::Predict { instruction, visit } => {
                let step = figure.step_before(instruction, *visit);
                figure.start.step =
                    Some(step.ok_or_else(|| refusal("the case above cannot be read, or has no such instruction"))?);
            }
            Kind::Allocate { .. } => figure.start.pane = Pane::Source,
            Kind::Find | Kind::Repair { .. } | Kind::Playground => {}
        }
        figure.exercise = Some(Exercise { kind, line, question, solution: None, solution_line: line });
        Ok(Node::Text(String::new()))
    }
}

impl Node {
    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Element(_, content) | Self::Link { content, .. } | Self::Pointer { content, .. } => {
                content.iter().map(Self::text).collect()
            }
            Self::Figure(_) => String::new(),
        }
    }
}
