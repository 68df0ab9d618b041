use std::str::FromStr;

use super::compile::check_edges;
use super::tokens::{Kind, Token, tokens};
use super::{Flow, Workflow};
use crate::names::Names;
use crate::{Error, Result};

const DEEPEST: usize = 100;

impl FromStr for Workflow {
    type Err = Error;

    /// Reads the [text form](Workflow#text).
    fn from_str(text: &str) -> Result<Self> {
        let mut parser = Parser { tokens: tokens(text)?, ..Parser::default() };
        while parser.next + 1 < parser.tokens.len() {
            parser.statement()?;
        }
        parser.finish()
    }
}

#[derive(Default)]
struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
    response: Option<&'a str>,
    formula: Option<Flow>,
    tasks: Names,
    edges: Vec<(usize, usize)>,
    resources: Vec<(&'a str, Vec<&'a str>)>,
}

impl<'a> Parser<'a> {
    fn peek(&self, ahead: usize) -> Token<'a> {
        self.tokens[(self.next + ahead).min(self.tokens.len() - 1)]
    }

    fn accept(&mut self, kind: Kind<'_>) -> bool {
        let found = self.peek(0).kind == kind;
        self.next += usize::from(found);
        found
    }

    fn expect(&mut self, kind: Kind<'_>, expected: &str) -> Result<()> {
        if self.accept(kind) { Ok(()) } else { Err(self.peek(0).unexpected(expected)) }
    }

    fn name(&mut self) -> Result<&'a str> {
        let (Kind::Word(name) | Kind::Quoted(name)) = self.peek(0).kind else {
            return Err(self.peek(0).unexpected("a name"));
        };
        self.next += 1;
        Ok(name)
    }

    fn number(&mut self) -> Result<f64> {
        let token = self.peek(0);
        self.name()
            .ok()
            .and_then(|word| word.parse().ok())
            .ok_or_else(|| token.unexpected("a number such as 0.25"))
    }

    fn list<T>(
        &mut self,
        separator: char,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.accept(Kind::Symbol(separator)) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn statement(&mut self) -> Result<()> {
        let start = self.peek(0);
        let keyword = match (start.kind, self.peek(1).kind) {
            (Kind::Word(word), Kind::Word(_) | Kind::Quoted(_)) => word.to_ascii_lowercase(),
            _ => String::new(),
        };
        match (keyword.as_str(), self.peek(1).kind) {
            _ if start.kind == Kind::End => {}
            ("resource", _) => {
                self.next += 1;
                let name = self.name()?;
                self.expect(Kind::Symbol(':'), "`:` and the services that share the resource")?;
                let services = self.list(',', Self::name)?;
                self.resources.push((name, services));
            }
            ("response", _) => {
                self.next += 1;
                self.name_response()?;
            }
            (_, Kind::Arrow | Kind::Symbol(',') | Kind::End) => self.arrows()?,
            (_, second) => {
                if second == Kind::Symbol('=') {
                    self.name_response()?;
                    self.next += 1;
                }
                let formula = self.sum(0)?;
                if self.formula.replace(formula).is_some() {
                    return Err(
                        start.error("this is a second formula; join the two with `+` or `max`")
                    );
                }
            }
        }
        if self.formula.is_some() && !self.tasks.is_empty() {
            return Err(start.error("a workflow is one formula or lines of arrows, not both"));
        }
        self.expect(
            Kind::End,
            "`+`, `->` or the end of the line (a name with spaces needs double quotes)",
        )
    }

    fn name_response(&mut self) -> Result<()> {
        let (token, name) = (self.peek(0), self.name()?);
        match self.response.replace(name) {
            Some(earlier) if earlier != name => {
                Err(token.error(format!("the response time is already called {earlier:?}")))
            }
            _ => Ok(()),
        }
    }

    fn arrows(&mut self) -> Result<()> {
        let (start, mut before) = (self.peek(0), Vec::new());
        loop {
            let after: Vec<_> = self
                .list(',', Self::name)?
                .into_iter()
                .map(|name| self.tasks.intern(name))
                .collect();
            check_edges(self.edges.len() + before.len() * after.len())?;
            self.edges.extend(
                before.iter().flat_map(|&first| after.iter().map(move |&second| (first, second))),
            );
            if !self.accept(Kind::Arrow) {
                let is_bare_list = before.is_empty() && after.len() > 1;
                return if is_bare_list {
                    Err(start.error("join these names with `+`, `max(...)` or `->`"))
                } else {
                    Ok(())
                };
            }
            before = after;
        }
    }

    fn sum(&mut self, depth: usize) -> Result<Flow> {
        let mut terms = self.list('+', |parser| parser.term(depth))?;
        Ok(if terms.len() == 1 { terms.remove(0) } else { Flow::sequence(terms) })
    }

    fn term(&mut self, depth: usize) -> Result<Flow> {
        let start = self.peek(0);
        if depth > DEEPEST {
            return Err(start.error(format!("the formula is nested more than {DEEPEST} deep")));
        }
        let inner = depth + 1;
        let flow = match (start.kind, self.peek(1).kind) {
            (Kind::Symbol('('), second) => {
                self.next += 1;
                if second == Kind::Symbol(')') { Flow::nothing() } else { self.sum(inner)? }
            }
            (_, Kind::Symbol('*')) => {
                let passes = self.number()?;
                self.next += 1;
                return Ok(Flow::repeat(passes, self.term(inner)?));
            }
            (Kind::Word(function), Kind::Symbol('(')) => {
                self.next += 2;
                self.arguments(start, function, inner)?
            }
            _ => return self.name().map(Flow::service),
        };
        self.expect(Kind::Symbol(')'), "`+`, `,` or `)`")?;
        Ok(flow)
    }

    fn arguments(&mut self, start: Token<'_>, function: &str, depth: usize) -> Result<Flow> {
        let numbered = |parser: &mut Self, separator: char| {
            let number = parser.number()?;
            parser.expect(Kind::Symbol(separator), &format!("`{separator}`"))?;
            Ok((number, parser.sum(depth)?))
        };
        match function.to_ascii_lowercase().as_str() {
            "max" => self.list(',', |parser| parser.sum(depth)).map(Flow::parallel),
            "choice" => self.list(',', |parser| numbered(parser, ':')).map(Flow::choice),
            "loop" => numbered(self, ',').map(|(passes, body)| Flow::repeat(passes, body)),
            "retry" => numbered(self, ',').map(|(chance, body)| Flow::retry(chance, body)),
            _ => Err(start.unexpected("max, choice, loop or retry")),
        }
    }

    fn finish(mut self) -> Result<Workflow> {
        self.edges.sort_unstable();
        self.edges.dedup();
        let edges =
            self.edges.iter().map(|&(before, after)| (&self.tasks[before], &self.tasks[after]));
        let flow = self.formula.map_or_else(|| Flow::dag(self.tasks.iter(), edges), Ok)?;
        let workflow = Workflow::named(self.response.unwrap_or("D"), flow)?;
        self.resources
            .into_iter()
            .try_fold(workflow, |so_far, (name, services)| so_far.with_resource(name, services))
    }
}
