use crate::names::Names;
use crate::{Error, Result};

/// A directed acyclic graph over named variables: the structure of a network.
///
/// Variables are numbered in the order in which they were given. Methods that take a number panic
/// if it is not one of those, as indexing a slice does.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "Saved", into = "Saved"))]
pub struct Dag {
    names: Names,
    parents: Vec<Vec<usize>>,
    order: Vec<usize>,
}

impl Dag {
    /// A graph over `variables`, with `(parent, child)` edges. A child's parents keep the order of
    /// its edges.
    ///
    /// # Errors
    /// A repeated variable or edge, an unknown name, or a cycle, which is reported with its path.
    pub fn new<V: AsRef<str>, E: AsRef<str>>(
        variables: impl IntoIterator<Item = V>,
        edges: impl IntoIterator<Item = (E, E)>,
    ) -> Result<Self> {
        let names = Names::distinct("variable", variables)?;
        let mut parents = vec![Vec::new(); names.len()];
        for (parent, child) in edges {
            parents[names.find("variable", child.as_ref())?]
                .push(names.find("variable", parent.as_ref())?);
        }
        Self::from_parents(names, parents)
    }

    pub(crate) fn from_parents(names: Names, parents: Vec<Vec<usize>>) -> Result<Self> {
        let mut last_child = vec![usize::MAX; names.len()];
        for (child, list) in parents.iter().enumerate() {
            for &parent in list {
                if std::mem::replace(&mut last_child[parent], child) == child {
                    return Err(Error::Duplicate {
                        kind: "edge",
                        name: format!("{} -> {}", names[parent], names[child]),
                    });
                }
            }
        }
        match parents_first(&parents) {
            Ok(order) => Ok(Self { names, parents, order }),
            Err(cycle) => Err(Error::Cycle {
                path: cycle.into_iter().map(|node| names[node].clone()).collect(),
            }),
        }
    }

    /// The number of variables.
    pub fn len(&self) -> usize {
        self.parents.len()
    }

    /// Whether there are no variables.
    pub fn is_empty(&self) -> bool {
        self.parents.is_empty()
    }

    /// The variables' names.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The number of the variable called `name`.
    ///
    /// # Errors
    /// An unknown name; the message lists the known ones.
    pub fn index(&self, name: &str) -> Result<usize> {
        self.names.find("variable", name)
    }

    /// The parents of a variable.
    pub fn parents(&self, variable: usize) -> &[usize] {
        &self.parents[variable]
    }

    /// Every variable, each after its parents.
    pub fn order(&self) -> &[usize] {
        &self.order
    }

    /// Every edge, as the names of a parent and its child.
    pub fn edges(&self) -> impl Iterator<Item = (&str, &str)> {
        self.parents.iter().zip(self.names()).flat_map(|(parents, child)| {
            parents.iter().map(|&parent| (self.names[parent].as_str(), child.as_str()))
        })
    }

    /// The graph in Graphviz's DOT language. Names appear only as escaped labels.
    pub fn to_dot(&self) -> String {
        let mut dot = String::from("digraph network {\n");
        for (node, name) in self.names.iter().enumerate() {
            dot += &format!("  n{node} [label=\"{}\"];\n", dot_label(name));
        }
        for (child, parents) in self.parents.iter().enumerate() {
            dot.extend(parents.iter().map(|parent| format!("  n{parent} -> n{child};\n")));
        }
        dot + "}\n"
    }

    pub(crate) fn lookup(&self) -> &Names {
        &self.names
    }

    /// A variable's parents, then the variable itself.
    pub(crate) fn family(&self, variable: usize) -> Vec<usize> {
        [self.parents(variable), &[variable]].concat()
    }

    pub(crate) fn parent_names(&self, variable: usize) -> Vec<String> {
        self.parents[variable].iter().map(|&parent| self.names[parent].clone()).collect()
    }

    pub(crate) fn children(&self) -> Vec<Vec<usize>> {
        let mut children = vec![Vec::new(); self.len()];
        for (child, parents) in self.parents.iter().enumerate() {
            parents.iter().for_each(|&parent| children[parent].push(child));
        }
        children
    }

    /// Removes the edges into `variable`, which leaves the order valid.
    pub(crate) fn orphan(&mut self, variable: usize) {
        self.parents[variable].clear();
    }
}

pub(crate) fn dot_label(name: &str) -> String {
    let is_bidi_control = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let printable = name.replace(|c: char| c.is_control() || is_bidi_control(c), " ");
    printable.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}

/// A depth-first search on its own stack, so that a long chain cannot overflow the thread's. The
/// error is a cycle.
fn parents_first(parents: &[Vec<usize>]) -> Result<Vec<usize>, Vec<usize>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Mark {
        Never,
        Open,
        Done,
    }
    let mut visits = vec![Mark::Never; parents.len()];
    let mut order = Vec::with_capacity(parents.len());
    let mut path = Vec::new();
    for start in 0..parents.len() {
        if visits[start] == Mark::Never {
            visits[start] = Mark::Open;
            path.push((start, parents[start].iter()));
        }
        while let Some((node, unseen)) = path.last_mut() {
            let Some(&parent) = unseen.next() else {
                visits[*node] = Mark::Done;
                order.push(*node);
                path.pop();
                continue;
            };
            match visits[parent] {
                Mark::Done => {}
                Mark::Never => {
                    visits[parent] = Mark::Open;
                    path.push((parent, parents[parent].iter()));
                }
                Mark::Open => {
                    let between =
                        path.iter().rev().map(|(node, _)| *node).take_while(|&node| node != parent);
                    return Err([parent].into_iter().chain(between).chain([parent]).collect());
                }
            }
        }
    }
    Ok(order)
}

#[cfg(feature = "serde")]
#[derive(serde::Serialize, serde::Deserialize)]
struct Saved {
    variables: Vec<String>,
    edges: Vec<(String, String)>,
}

#[cfg(feature = "serde")]
impl From<Dag> for Saved {
    fn from(dag: Dag) -> Self {
        let edges =
            dag.edges().map(|(parent, child)| (parent.to_owned(), child.to_owned())).collect();
        Self { variables: dag.names.to_vec(), edges }
    }
}

#[cfg(feature = "serde")]
impl TryFrom<Saved> for Dag {
    type Error = Error;

    fn try_from(saved: Saved) -> Result<Self> {
        Self::new(saved.variables, saved.edges)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_is_reported_with_its_path() {
        let error =
            Dag::new(["x", "a", "b", "c"], [("a", "b"), ("b", "c"), ("c", "a"), ("c", "x")])
                .unwrap_err();
        assert_eq!(error.to_string(), r#"the edges form a cycle: "c" -> "a" -> "b" -> "c""#);
        assert!(
            matches!(Dag::new(["a"], [("a", "a")]), Err(Error::Cycle { path }) if path == ["a", "a"])
        );
    }

    #[test]
    fn a_long_chain_given_backwards_is_ordered() {
        let names: Vec<_> = (0..100_000).map(|i| i.to_string()).collect();
        let dag = Dag::new(&names, names.windows(2).map(|pair| (&pair[1], &pair[0]))).unwrap();
        assert!(dag.order().iter().copied().eq((0..100_000).rev()));
    }

    #[test]
    fn repeats_and_unknown_names_are_refused() {
        assert!(matches!(
            Dag::new(["a", "a"], [("a", "a")]),
            Err(Error::Duplicate { kind: "variable", .. })
        ));
        assert!(matches!(
            Dag::new(["a", "b"], [("a", "b"); 2]),
            Err(Error::Duplicate { kind: "edge", .. })
        ));
        assert!(
            matches!(Dag::new(["a"], [("a", "z")]), Err(Error::Unknown { name, .. }) if name == "z")
        );
    }

    #[test]
    fn names_stay_text_in_dot() {
        let odd = "a\"]; x -> y\n\\";
        let dot = Dag::new([odd, "b"], [(odd, "b")]).unwrap().to_dot();
        assert_eq!(
            dot,
            "digraph network {\n  n0 [label=\"a\\\"]; x -> y \\\\\"];\n  n1 [label=\"b\"];\n  n0 -> n1;\n}\n"
        );
    }
}
