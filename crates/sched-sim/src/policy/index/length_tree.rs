//! A treap of jobs in which each node also knows the shortest lengths below it.

use predict_core::jobs::{Label, Seconds};

use crate::Ticket;

/// The shortest estimate and the shortest limit among some jobs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shortest {
    pub(super) estimate: Seconds,
    pub(super) limit: Seconds,
}

impl Shortest {
    const EMPTY: Self = Self { estimate: Seconds::NEVER, limit: Seconds::NEVER };

    fn and(self, other: Self) -> Self {
        Self { estimate: self.estimate.min(other.estimate), limit: self.limit.min(other.limit) }
    }
}

/// Jobs order by a number, and then by ticket.
pub(super) type Key = (i64, Ticket);

/// The root of one tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Root(u32);

#[derive(Clone, Debug)]
struct Node {
    key: Key,
    priority: u32,
    children: [Root; 2],
    own: Shortest,
    subtree: Shortest,
}

/// Storage for any number of trees. A job is in one at most, in the node given by its slot.
#[derive(Clone, Debug)]
pub(super) struct LengthTrees {
    /// Node 0 stands for the empty tree.
    nodes: Vec<Node>,
}

impl Root {
    const EMPTY: Self = Self(0);

    pub(super) fn is_empty(self) -> bool {
        self == Self::EMPTY
    }
}

impl Default for LengthTrees {
    fn default() -> Self {
        Self { nodes: vec![Node::leaf((0, Ticket(0)), Shortest::EMPTY)] }
    }
}

impl Node {
    fn leaf(key: Key, own: Shortest) -> Self {
        let priority = Label::from_number(key.1.0.into()).get() as u32;
        Self { key, priority, children: [Root::EMPTY; 2], own, subtree: own }
    }
}

impl LengthTrees {
    pub(super) fn shortest(&self, root: Root) -> Shortest {
        self.node(root).subtree
    }

    pub(super) fn insert(&mut self, root: &mut Root, slot: usize, key: Key, lengths: Shortest) {
        let leaf = Node::leaf(key, lengths);
        if self.nodes.len() <= slot + 1 {
            self.nodes.resize(slot + 2, leaf.clone());
        }
        self.nodes[slot + 1] = leaf;
        *root = self.insert_below(*root, Root(slot as u32 + 1));
    }

    /// Removes the job in `slot`, which must be in this tree.
    pub(super) fn remove(&mut self, root: &mut Root, slot: usize) {
        *root = self.remove_below(*root, self.nodes[slot + 1].key);
    }

    /// The first job that `fits`, which must hold of some jobs just if it holds of one of them.
    pub(super) fn first_where(&self, mut at: Root, fits: impl Fn(Shortest) -> bool) -> Option<Key> {
        while !at.is_empty() {
            let Node { key, children: [left, right], own, .. } = *self.node(at);
            let is_left = !left.is_empty() & fits(self.shortest(left));
            if !is_left & fits(own) {
                return Some(key);
            }
            at = if is_left { left } else { right };
        }
        None
    }

    fn node(&self, at: Root) -> &Node {
        &self.nodes[at.0 as usize]
    }

    /// Hangs `child` below `at`, and returns `at`.
    fn attach(&mut self, at: Root, side: usize, child: Root) -> Root {
        self.nodes[at.0 as usize].children[side] = child;
        let Node { children: [left, right], own, .. } = *self.node(at);
        self.nodes[at.0 as usize].subtree = self.shortest(left).and(own).and(self.shortest(right));
        at
    }

    fn insert_below(&mut self, at: Root, new: Root) -> Root {
        if at.is_empty() {
            return new;
        }
        let side = usize::from(self.node(new).key > self.node(at).key);
        let child = self.insert_below(self.node(at).children[side], new);
        if self.node(child).priority <= self.node(at).priority {
            return self.attach(at, side, child);
        }
        self.attach(at, side, self.node(child).children[1 - side]);
        self.attach(child, 1 - side, at)
    }

    fn remove_below(&mut self, at: Root, key: Key) -> Root {
        let Node { key: found, children, .. } = *self.node(at);
        if at.is_empty() || found == key {
            return self.join(children);
        }
        let side = usize::from(key > found);
        let child = self.remove_below(children[side], key);
        self.attach(at, side, child)
    }

    fn join(&mut self, [left, right]: [Root; 2]) -> Root {
        if left.is_empty() || right.is_empty() {
            Root(left.0 | right.0)
        } else if self.node(left).priority > self.node(right).priority {
            let child = self.join([self.node(left).children[1], right]);
            self.attach(left, 1, child)
        } else {
            let child = self.join([left, self.node(right).children[0]]);
            self.attach(right, 0, child)
        }
    }
}
