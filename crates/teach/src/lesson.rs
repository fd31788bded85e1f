//! A Markdown file, as prose and the cases that it shows.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use regscope_formats::InputError;
use regscope_view::Draft;
use regscope_view::data::{Bookmark, Pane, StepName};
use serde::{Deserialize, Serialize};

/// A lesson may come in a stranger's link.
const MAX_DEPTH: usize = 16;
const LEAVES_LESSON: [&str; 4] = ["https://", "#lesson=", "#example=", "#v="];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lesson {
    pub title: String,
    pub prose: Vec<Node>,
    pub figures: Vec<Figure>,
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
        place: Bookmark,
        claim: String,
        content: Vec<Node>,
    },
    /// By index.
    Figure(usize),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Figure {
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
    pub question: String,
    pub solution: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    /// The set just before an instruction, on a visit to its block that counts from 1.
    Predict {
        instruction: String,
        visit: usize,
    },
    Find,
    Repair,
    Allocate {
        spills: usize,
    },
    Playground,
}

impl Lesson {
    pub fn parse(name: &str, markdown: &str) -> Result<Self, InputError> {
        let (mut lesson, mut open) = (Self::default(), vec![Vec::new()]);
        let mut tags = Vec::new();
        for (event, bytes) in Parser::new(markdown.trim_start_matches('\u{feff}')).into_offset_iter() {
            let error = |message: &str| {
                let mut error = InputError::new(message).in_file(name);
                error.line = Some(1 + markdown.bytes().take(bytes.start).filter(|&byte| byte == b'\n').count() as u32);
                error
            };
            let node = match event {
                Event::Start(_) if open.len() > MAX_DEPTH => return Err(error("this is nested too deeply")),
                Event::Start(tag) => {
                    tags.push(tag);
                    open.push(Vec::new());
                    continue;
                }
                Event::End(end) => match tags.pop().zip(open.pop()) {
                    Some((_, content)) if end == TagEnd::Heading(pulldown_cmark::HeadingLevel::H1) => {
                        lesson.title = content.iter().map(Node::text).collect();
                        continue;
                    }
                    Some((tag, content)) => lesson.node(tag, content).map_err(error)?,
                    None => continue,
                },
                Event::Code(code) => Node::Element("code".into(), vec![Node::Text(code.into_string())]),
                Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => Node::Text(text.into_string()),
                _ => Node::Text(" ".into()),
            };
            open.last_mut().into_iter().zip([node]).for_each(|(siblings, node)| siblings.push(node));
        }
        if lesson.figures.is_empty() {
            let help = "put `.ra` text in a fenced block that starts with `case NAME VERDICT`";
            return Err(InputError::new("this lesson has no case").in_file(name).with_help(help));
        }
        Ok(Self { prose: open.concat(), ..lesson })
    }

    fn node(&mut self, tag: Tag, content: Vec<Node>) -> Result<Node, &'static str> {
        let name = match tag {
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => return self.fenced(&info, content),
            Tag::Link { dest_url, .. } if LEAVES_LESSON.iter().any(|start| dest_url.starts_with(start)) => {
                return Ok(Node::Link { address: dest_url.into_string(), content });
            }
            Tag::Link { dest_url, title, .. } if dest_url.starts_with('#') => {
                let figure = self.figures.len().checked_sub(1).ok_or("a link to a step must follow a case")?;
                let place = Bookmark::from_query(&dest_url[1..]);
                return Ok(Node::Pointer { figure, place, claim: title.into_string(), content });
            }
            Tag::CodeBlock(_) => "pre",
            Tag::Paragraph => "p",
            Tag::Heading { .. } => "h3",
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

    fn fenced(&mut self, info: &str, content: Vec<Node>) -> Result<Node, &'static str> {
        let text: String = content.iter().map(Node::text).collect();
        let count = |word: &str| word.parse().map_err(|_| "this exercise's count is not a number");
        let kind = match info.split_whitespace().collect::<Vec<_>>()[..] {
            [form @ ("case" | "example"), name, claim] => {
                if form == "case" && Draft::of_ra(name, text.clone()).read().is_err() {
                    return Err("this case is not `.ra` text of one function; open it alone to see why");
                }
                self.figures.push(Figure {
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
                exercise.ok_or("a solution must follow an exercise")?.solution = Some(text);
                return Ok(Node::Text(String::new()));
            }
            ["predict", instruction, visit] => Kind::Predict { instruction: instruction.into(), visit: count(visit)? },
            ["find"] => Kind::Find,
            ["repair"] => Kind::Repair,
            ["allocate", spills] => Kind::Allocate { spills: count(spills)? },
            ["playground"] => Kind::Playground,
            ["case" | "example" | "predict" | "allocate", ..] => {
                return Err("write `case NAME VERDICT`, `predict INSTRUCTION VISIT` or `allocate SPILLS`");
            }
            _ => return Ok(Node::Element("pre".into(), content)),
        };
        let figure = self
            .figures
            .last_mut()
            .filter(|figure| figure.exercise.is_none())
            .ok_or("an exercise must follow a case of its own")?;
        match &kind {
            _ if figure.is_example && kind != Kind::Find => return Err("an example takes only the exercise `find`"),
            Kind::Predict { instruction, visit } => {
                let step = figure.step_before(instruction, *visit);
                figure.start.step = Some(step.ok_or("the case above cannot be read, or has no such instruction")?);
            }
            Kind::Allocate { .. } => figure.start.pane = Pane::Source,
            Kind::Find | Kind::Repair | Kind::Playground => {}
        }
        figure.exercise = Some(Exercise { kind, question: text.trim().into(), solution: None });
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
