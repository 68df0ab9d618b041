//! The order in which Fair Tree reaches accounts and users.

use std::ops::Range;

use crate::machine::Accounts;

/// Every association beside its siblings. They stay in the order of the last ranking, which the next
/// one seldom changes much.
#[derive(Clone, Debug, Default)]
pub(super) struct Levels {
    /// The root, and then each set of siblings with the highest level first.
    members: Vec<Member>,
    /// Each association that has children, and where they are. Children come before their parents.
    families: Vec<(usize, Range<usize>)>,
    users: u32,
}

#[derive(Clone, Copy, Debug)]
struct Member {
    /// Slurm's "level fair share": its part of its siblings' shares, over its part of their usage.
    level: f64,
    part_of_shares: f64,
    association: u32,
    is_user: bool,
    children: [u32; 2],
}

impl Levels {
    pub(super) fn new(accounts: &Accounts) -> Self {
        let tree = &accounts.associations;
        let mut order: Vec<usize> = (1..tree.len()).collect();
        order.sort_by_key(|&index| tree[index].parent);
        let member = |index: usize, part_of_shares| Member {
            level: 0.0,
            part_of_shares,
            association: index as u32,
            is_user: tree[index].user.is_some(),
            children: [0; 2],
        };
        let (mut members, mut families) = (vec![member(0, 1.0)], Vec::new());
        let mut children = vec![[0; 2]; tree.len()];
        for siblings in order.chunk_by(|&a, &b| tree[a].parent == tree[b].parent) {
            let (parent, first) = (tree[siblings[0]].parent, members.len());
            let shares = |&index: &usize| f64::from(tree[index].shares);
            let all = siblings.iter().map(shares).sum::<f64>().max(1.0);
            members.extend(siblings.iter().map(|index| member(*index, shares(index) / all)));
            children[parent] = [first as u32, members.len() as u32];
            families.push((parent, first..members.len()));
        }
        members
            .iter_mut()
            .for_each(|member| member.children = children[member.association as usize]);
        families.reverse();
        let users = members.iter().filter(|member| member.is_user).count() as u32;
        Self { members, families, users }
    }

    /// How many associations it has.
    pub(super) fn len(&self) -> usize {
        self.members.len()
    }

    /// `usage` is what each association was charged itself. An account also has that of those below it.
    pub(super) fn update(&mut self, mut usage: Vec<f64>) {
        for (parent, family) in &self.families {
            let siblings = &mut self.members[family.clone()];
            let all: f64 = siblings.iter().map(|member| usage[member.association as usize]).sum();
            usage[*parent] += all;
            for member in siblings.iter_mut() {
                member.level = match usage[member.association as usize] {
                    _ if member.part_of_shares == 0.0 => 0.0,
                    ..=0.0 => f64::INFINITY,
                    own => member.part_of_shares / (own / usage[*parent]),
                };
            }
            sort(siblings);
        }
    }

    /// Gives each user its rank, from 0 to 1. All those of an account that has had less than its share
    /// come before those of a sibling that has had more.
    pub(super) fn rank_users(&mut self, factors: &mut [f64]) {
        let (own, users) = (self.members.len(), f64::from(self.users));
        let (mut ahead, mut rank) = (0.0, 1.0);
        // Each is the siblings that are left, and whether their first tie with the users just before.
        let mut stack = vec![(0..1, false)];
        while let Some((mut left, mut shares_rank)) = stack.pop() {
            while let [first, rest @ ..] = &self.members[left.clone()] {
                let tied = 1 + rest.iter().take_while(|other| other.level == first.level).count();
                let tied = left.start..left.start + tied;
                left.start = tied.end;
                if !shares_rank {
                    rank = (users - ahead) / users;
                }
                let mut has_children = false;
                for member in &self.members[tied.clone()] {
                    if member.is_user {
                        factors[member.association as usize] = rank;
                        (ahead, shares_rank) = (ahead + 1.0, true);
                    }
                    has_children |= !member.children().is_empty();
                }
                if has_children {
                    stack.push((left, false));
                    left = self.children_of(tied);
                } else {
                    shares_rank = false;
                }
            }
        }
        self.members.truncate(own);
    }

    /// The children of accounts that tie are ranked together, in a copy after the members.
    fn children_of(&mut self, tied: Range<usize>) -> Range<usize> {
        if tied.len() == 1 {
            return self.members[tied.start].children();
        }
        let first = self.members.len();
        tied.for_each(|at| self.members.extend_from_within(self.members[at].children()));
        sort(&mut self.members[first..]);
        first..self.members.len()
    }
}

impl Member {
    fn children(&self) -> Range<usize> {
        self.children[0] as usize..self.children[1] as usize
    }
}

fn sort(siblings: &mut [Member]) {
    if !siblings.is_sorted_by(|a, b| a.level >= b.level) {
        siblings.sort_by(|a, b| b.level.total_cmp(&a.level));
    }
}
