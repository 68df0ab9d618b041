//! A job's constraints, in terms of one machine.

use predict_core::jobs::{Constraints, Label, Resource, Resources};

use super::layout::Layout;
use super::node_set::{NodeSet, words};
use crate::Rejection;
use crate::site::hostlist;

/// What limits a job beside its partition and the amounts that it takes.
#[derive(Clone, Debug)]
pub(crate) struct Terms {
    /// The nodes of its partition that it may use.
    pub(crate) nodes: NodeSet,
    /// Nodes that it must have.
    pub(crate) named: Option<NodeSet>,
    pub(crate) tokens: Vec<Token>,
    pub(crate) reservation: Option<Label>,
    /// Whether its nodes are those of a reservation, or are all named.
    pub(crate) is_confined: bool,
}

/// Something counted that belongs to no node: a licence, or a place among an array's running tasks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub(crate) kind: TokenKind,
    pub(crate) amount: u64,
    /// How many there are.
    pub(crate) most: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TokenKind {
    Licence(Label),
    TaskOf(u64),
}

/// All that decides a job's [`Shape`](super::nodes::Shape).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Request {
    pub(super) partition: usize,
    pub(super) resources: Resources,
    pub(super) is_exclusive: bool,
    pub(super) constrained: Option<Box<Constrained>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Constrained {
    pub(super) constraints: Constraints,
    /// The one of the features in brackets that is being tried.
    pub(super) shared_feature: Option<Label>,
    /// Its array, if that has a limit.
    pub(super) array: Option<u64>,
}

impl Terms {
    /// `None` for a request that may use its whole partition freely.
    ///
    /// A site that lists no features, no licences or no such reservation has not been described that
    /// far, so requests for those are taken to be met. Pools have no nodes to choose among.
    pub(super) fn of(layout: &Layout, request: &Request) -> Result<Option<Self>, Rejection> {
        let all = &layout.partitions[request.partition].nodes;
        let mut terms = Self {
            nodes: all.clone(),
            named: None,
            tokens: Vec::new(),
            reservation: None,
            is_confined: false,
        };
        terms.keep_those_that_provide(layout, request)?;
        if let Some(constrained) = &request.constrained {
            terms.add_tokens(layout, constrained)?;
            if !layout.has_pools {
                terms.choose_nodes(layout, constrained)?;
            }
        }
        let is_free = terms.nodes == *all
            && terms.named.is_none()
            && terms.tokens.is_empty()
            && terms.reservation.is_none();
        Ok((!is_free).then_some(terms))
    }

    /// Leaves out the nodes with too little of something that jobs require and do not use up.
    fn keep_those_that_provide(
        &mut self,
        layout: &Layout,
        request: &Request,
    ) -> Result<(), Rejection> {
        for (place, &resource) in layout.unconsumed.iter().enumerate() {
            let needed = request.least_on_a_node(resource);
            for group in layout.groups.iter().filter(|group| group.unconsumed[place] < needed) {
                self.nodes.remove(words(group.nodes.clone()));
            }
            if needed > 0 && self.nodes.len() == 0 {
                return Err(Rejection::Lacks(resource));
            }
        }
        Ok(())
    }

    fn add_tokens(&mut self, layout: &Layout, constrained: &Constrained) -> Result<(), Rejection> {
        let Constrained { constraints, array, .. } = constrained;
        for &(name, amount) in constraints.licences.iter().filter(|_| !layout.licences.is_empty()) {
            let kind = TokenKind::Licence(name);
            let most = layout.licences.get(&name).copied().unwrap_or(0);
            match self.tokens.iter_mut().find(|token| token.kind == kind) {
                Some(token) => token.amount = token.amount.saturating_add(amount),
                None => self.tokens.push(Token { kind, amount, most }),
            }
        }
        if self.tokens.iter().any(|token| token.amount > token.most) {
            return Err(Rejection::Licences);
        }
        // As in Slurm, a limit of 0 is none.
        if let (Some(array), Some(most @ 1..)) = (*array, constraints.array_limit) {
            self.tokens.push(Token {
                kind: TokenKind::TaskOf(array),
                amount: 1,
                most: most.into(),
            });
        }
        Ok(())
    }

    fn choose_nodes(
        &mut self,
        layout: &Layout,
        constrained: &Constrained,
    ) -> Result<(), Rejection> {
        let Constrained { constraints, shared_feature, .. } = constrained;
        if layout.groups.iter().any(|group| !group.features.is_empty()) {
            for group in &layout.groups {
                let is_accepted = constraints.features.accept(&group.features)
                    && shared_feature.is_none_or(|shared| group.features.contains(&shared));
                if !is_accepted {
                    self.nodes.remove(words(group.nodes.clone()));
                }
            }
        }
        let excluded =
            hostlist::expand(&constraints.excluded_nodes).map_err(|_| Rejection::Constraints)?;
        for &node in excluded.iter().filter_map(|name| layout.numbers.get(name)) {
            self.nodes.set(node, false);
        }
        if let Some(nodes) = constraints.reservation.and_then(|name| layout.reserved.get(&name)) {
            self.nodes.intersect(nodes);
            (self.reservation, self.is_confined) = (constraints.reservation, true);
        }
        if !constraints.named_nodes.is_empty() {
            let named =
                layout.node_set(&constraints.named_nodes).map_err(|_| Rejection::Constraints)?;
            self.named = Some(named);
        }
        if self.nodes.len() == 0 { Err(Rejection::Constraints) } else { Ok(()) }
    }

    /// The terms of a job that takes `count` nodes. If it names that many, it takes no others.
    pub(super) fn on(&self, count: Option<u32>) -> Self {
        let mut terms = self.clone();
        if let Some(named) =
            terms.named.take_if(|named| count.is_some_and(|count| count <= named.len()))
        {
            terms.nodes.intersect(&named);
            terms.is_confined = true;
        }
        terms
    }
}

impl Request {
    pub(super) fn constraints(&self) -> Option<&Constraints> {
        Some(&self.constrained.as_ref()?.constraints)
    }

    /// The number of nodes that it must have, if that is fixed.
    pub(super) fn nodes(&self) -> Option<u32> {
        self.resources.nodes().filter(|_| !self.constraints().is_some_and(|all| all.may_spread))
    }

    /// What it says that it holds on each node, in place of a share of its total.
    pub(super) fn on_each_node(&self, resource: Resource) -> Option<u64> {
        let stated = self.constraints()?.on_each_node.iter();
        let amounts = stated.filter(|(own, _)| *own == resource || own.of_any_type() == resource);
        amounts.map(|&(_, amount)| amount).max()
    }

    fn least_on_a_node(&self, resource: Resource) -> u64 {
        let task = self.constraints().and_then(|all| all.cpus_per_task).unwrap_or(1).max(1);
        let parts = self.nodes().unwrap_or(self.resources.procs() / task).max(1);
        self.on_each_node(resource)
            .unwrap_or(self.resources.amount(resource).div_ceil(parts.into()))
    }
}
