//! An agent's Markdown as a tree of safe nodes. Raw HTML stays text, and an image becomes a link to it.

use pulldown_cmark::{Alignment, CodeBlockKind, Event, LinkType, Options, Parser, Tag};
use serde::Serialize;

/// Deeper elements give their content to their parent, so that nothing that reads the tree can overflow its stack.
const DEEPEST: usize = 24;
/// A longer address is data, and of no use to read.
const LONGEST_PATH: usize = 300;

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Node {
    Text(String),
    Element(Element),
}

#[derive(Debug, Default, Serialize)]
pub struct Element {
    /// Its name in HTML.
    tag: &'static str,
    /// A link's address, a code block's language, a list's first number or a cell's alignment.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
    children: Vec<Node>,
}

#[derive(Default)]
struct Builder {
    root: Element,
    open: Vec<Element>,
    /// For each tag that has started and not ended.
    started: Vec<Started>,
    columns: Vec<Alignment>,
    is_in_head: bool,
}

struct Started {
    /// In `open`.
    has_element: bool,
    /// Of a link that can't be followed, such as one to a file. It is shown after the link's words.
    address: Option<String>,
}

pub fn parse(text: &str) -> Vec<Node> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut builder = Builder::default();
    Parser::new_ext(text, options).for_each(|event| builder.take(event));
    builder.root.children
}

impl Builder {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => {
                let is_image = matches!(tag, Tag::Image { .. });
                let address = match &tag {
                    Tag::Link { link_type: LinkType::Autolink | LinkType::Email, .. } => None,
                    Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => Some(dest_url.to_string()),
                    _ => None,
                };
                let element = self.element_for(tag).filter(|_| self.open.len() < DEEPEST);
                let address =
                    address.filter(|it| element.is_none() && (1..=LONGEST_PATH).contains(&it.len()));
                self.started.push(Started { has_element: element.is_some(), address });
                self.open.extend(element.map(|(tag, value)| Element { tag, value, children: Vec::new() }));
                if is_image {
                    self.add_text("[image] ");
                }
            }
            Event::End(_) => {
                let Some(Started { has_element, address }) = self.started.pop() else { return };
                if has_element && let Some(element) = self.open.pop() {
                    self.children().push(Node::Element(element));
                }
                if let Some(address) = address.filter(|it| !ends_with(self.children(), it)) {
                    self.add_text(&format!(" ({address})"));
                }
            }
            Event::Code(code) => self.add_leaf("code", vec![Node::Text(code.into_string())]),
            Event::Rule => self.add_leaf("hr", Vec::new()),
            // Agents write for terminals, where a new line is one.
            Event::SoftBreak | Event::HardBreak => self.add_text("\n"),
            Event::TaskListMarker(is_ticked) => self.add_text(if is_ticked { "☑ " } else { "☐ " }),
            Event::Text(text)
            | Event::Html(text)
            | Event::InlineHtml(text)
            | Event::InlineMath(text)
            | Event::DisplayMath(text)
            | Event::FootnoteReference(text) => self.add_text(&text),
        }
    }

    fn element_for(&mut self, tag: Tag) -> Option<(&'static str, Option<String>)> {
        Some(match tag {
            Tag::Paragraph | Tag::HtmlBlock => ("p", None),
            Tag::Heading { level, .. } => (if level as usize <= 2 { "h3" } else { "h4" }, None),
            Tag::BlockQuote(_) => ("blockquote", None),
            Tag::CodeBlock(CodeBlockKind::Indented) => ("pre", None),
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => {
                ("pre", info.split([' ', ',']).next().map(Into::into))
            }
            Tag::List(None) => ("ul", None),
            Tag::List(Some(first)) => ("ol", Some(first.to_string())),
            Tag::Item => ("li", None),
            Tag::Emphasis => ("em", None),
            Tag::Strong => ("strong", None),
            Tag::Strikethrough => ("del", None),
            Tag::Table(columns) => {
                self.columns = columns;
                ("table", None)
            }
            Tag::TableHead | Tag::TableRow => {
                self.is_in_head = tag == Tag::TableHead;
                ("tr", None)
            }
            Tag::TableCell => {
                let column = self.children().len();
                let alignment = match self.columns.get(column) {
                    Some(Alignment::Center) => Some("center".to_owned()),
                    Some(Alignment::Right) => Some("right".to_owned()),
                    _ => None,
                };
                (if self.is_in_head { "th" } else { "td" }, alignment)
            }
            Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. } => {
                let is_in_link = self.open.iter().any(|element| element.tag == "a");
                let is_on_web = dest_url.starts_with("https://") || dest_url.starts_with("http://");
                (is_on_web && !is_in_link && link_type != LinkType::Email).then_some(())?;
                ("a", Some(dest_url.into_string()))
            }
            _ => return None,
        })
    }

    fn children(&mut self) -> &mut Vec<Node> {
        &mut self.open.last_mut().unwrap_or(&mut self.root).children
    }

    fn add_leaf(&mut self, tag: &'static str, children: Vec<Node>) {
        self.children().push(Node::Element(Element { tag, value: None, children }));
    }

    fn add_text(&mut self, text: &str) {
        match self.children().last_mut() {
            Some(Node::Text(last)) => last.push_str(text),
            _ => self.children().push(Node::Text(text.to_owned())),
        }
    }
}

fn ends_with(nodes: &[Node], end: &str) -> bool {
    nodes.last().is_some_and(|last| match last {
        Node::Text(text) => text.ends_with(end),
        Node::Element(element) => ends_with(&element.children, end),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(nodes: &[Node]) -> String {
        let one = |node: &Node| match node {
            Node::Text(text) => text.clone(),
            Node::Element(Element { tag, value, children }) => {
                let value = value.as_ref().map(|it| format!("={it}")).unwrap_or_default();
                format!("{tag}{value}({})", outline(children))
            }
        };
        nodes.iter().map(one).collect()
    }

    #[test]
    fn what_agents_write_becomes_elements() {
        for (text, wanted) in [
            ("## Done\n**two** `files`\r\nnext", "h3(Done)p(strong(two) code(files)\nnext)"),
            ("3. [x] a\n4. b", "ol=3(li(☑ a)li(b))"),
            ("```rust,ignore\nlet a;\nstill streaming", "pre=rust(let a;\nstill streaming)"),
            ("a|b\n-|-:\n1|2", "table(tr(th(a)th=right(b))tr(td(1)td=right(2)))"),
            ("[docs](https://example.com/a)", "p(a=https://example.com/a(docs))"),
            ("[main](src/main.rs:12) [`a.rs`](a.rs) <a@b.c>", "p(main (src/main.rs:12) code(a.rs) a@b.c)"),
        ] {
            assert_eq!(outline(&parse(text)), wanted);
        }
    }

    #[test]
    fn nothing_runs_or_loads() {
        for (text, wanted) in [
            ("<script>alert(1)</script>", "p(<script>alert(1)</script>)"),
            ("a Vec<T> <img src=x>", "p(a Vec<T> <img src=x>)"),
            (
                "[a](javascript:x) [b](/sign-in) [c](//x.y) [d](data:x)",
                "p(a (javascript:x) b (/sign-in) c (//x.y) d (data:x))",
            ),
            ("![cat](https://example.com/c.png)", "p(a=https://example.com/c.png([image] cat))"),
            ("![cat](c.png)", "p([image] cat (c.png))"),
        ] {
            assert_eq!(outline(&parse(text)), wanted);
        }
    }

    #[test]
    fn deep_nesting_keeps_its_text() {
        let outline = outline(&parse(&format!("{}deep", ">".repeat(50_000))));
        assert_eq!(outline, format!("{}deep{}", "blockquote(".repeat(DEEPEST), ")".repeat(DEEPEST)));
    }
}
